"""The status document: what --json prints and status.json holds. Keys are added, never renamed."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from repromatrix.model.cell import Pins
from repromatrix.model.records import Attempt
from repromatrix.model.verdict import Change, History, Result, Verdict
from repromatrix.privacy import publishable

FORMAT = 1
SCHEMA = Path(__file__).with_name("status.schema.json")
# Indenting is several times slower, and nobody reads a larger document by eye.
_MAX_INDENTED_CASES = 100

Document = dict[str, Any]


def status_document(verdicts: Iterable[Verdict], problems: Iterable[str]) -> Document:
    return {
        "format": FORMAT,
        "cases": list(map(case_document, verdicts)),
        "problems": [*map(publishable, problems)],
    }


def as_json(document: Document) -> str:
    indent = 1 if len(document.get("cases", ())) <= _MAX_INDENTED_CASES else None
    return json.dumps(document, indent=indent) + "\n"


def case_document(verdict: Verdict, with_details: bool = True) -> Document:
    case = verdict.case
    return {
        "id": case.id,
        "title": publishable(case.title),
        "issue": publishable(case.issue),
        "tags": list(case.tags),
        "workaround_for": case.workaround_for or None,
        "upstream": verdict.upstream and verdict.upstream.state,
        "status": verdict.status.value,
        "summary": publishable(verdict.summary),
        "histories": list(map(_history, verdict.histories)),
        "results": [_result(r) | (_details(r) if with_details else {}) for r in verdict.results],
    }


def _history(history: History) -> Document:
    return {
        "platform": history.platform,
        "device": history.device,
        "python": history.python,
        "with": dict(history.vary),
        "status": history.status.value,
        "changes": list(map(_change, history.changes)),
    }


def _change(change: Change) -> Document:
    return {
        "kind": change.kind,
        "before": change.before.torch,
        "after": change.after.torch,
        "exact": change.exact,
        "confirmed": change.confirmed,
        "differs": [one.name for one in change.differences],
        "differences": {
            one.name: [publishable(one.before), publishable(one.after)]
            for one in change.differences
        },
    }


def _result(result: Result) -> Document:
    cell = result.trial.cell
    return {
        "cell": cell.id,
        "torch": cell.torch,
        "python": cell.python,
        "cuda": cell.cuda,
        "channel": cell.channel.value,
        "platform": result.platform,
        "with": dict(result.trial.vary),
        "outcome": result.outcome.value,
        "reason": publishable(result.reason),
        "attempts": len(result.attempts),
        "reproduced": result.reproduced,
        "stale": result.stale,
        "stage": publishable(result.stage) or None,
        "later_error": publishable(result.later_error) or None,
    }


def _details(result: Result) -> Document:
    evidence = result.evidence
    return {
        "build": (evidence and evidence.smoke_test.torch) or None,
        "time": evidence and evidence.time,
        "ran_on": evidence and _ran_on(evidence),
    }


def _ran_on(attempt: Attempt) -> Document:
    host = attempt.conditions.host
    return {
        "backend": host.backend,
        "image": host.image or None,
        "cpu": host.cpu,
        "gpu": host.gpu or None,
        "driver": attempt.driver or None,
        "cuda": attempt.probe.cuda or None,
        "triton": _triton(attempt.conditions.packages),
    }


def _triton(packages: Pins) -> str | None:
    return next(
        (version for name, version in packages if name in ("triton", "pytorch-triton")), None
    )

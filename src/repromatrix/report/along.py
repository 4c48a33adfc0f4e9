"""A search along a library's versions, as a sentence, a document and a comment."""

from collections.abc import Sequence

from repromatrix.analysis.along import LibraryTimeline
from repromatrix.analysis.verdict import Verdict
from repromatrix.model.cell import describe_pins
from repromatrix.model.text import listing
from repromatrix.model.verdict import Outcome, Status
from repromatrix.privacy import publishable
from repromatrix.report.document import Document, change_document, status_document
from repromatrix.report.labels import SYMBOLS
from repromatrix.report.markdown import as_text
from repromatrix.report.wording import describe_change_between, sentence, version_ranges

_COMMIT_LENGTH, _SHORT_COMMIT_LENGTH = 40, 12


def _short(version: str) -> str:
    return version[:_SHORT_COMMIT_LENGTH] if len(version) == _COMMIT_LENGTH else version


def summarise_along(verdict: Verdict, timelines: Sequence[LibraryTimeline]) -> str:
    return " ".join(_summarise(verdict, timeline) for timeline in timelines)


def _summarise(verdict: Verdict, timeline: LibraryTimeline) -> str:
    axis = timeline.axis
    clauses = []
    for change in reversed(timeline.changes):
        before, after = (f"{axis.name} {_short(axis.version_of(side))}" for side in change.sides)
        clauses.append(describe_change_between(change, before, after, cause=axis.name))
    for outcome in Outcome:
        versions = [_short(v) for v, one in timeline.results.items() if one.outcome is outcome]
        if versions and not (outcome is Outcome.PASSES and timeline.changes):
            clauses.append(f"{outcome.replace('-', ' ')} with {axis.name} {listing(versions)}")
    if not verdict.criterion.is_known and timeline.status is Status.INCONCLUSIVE:
        clauses.append("no symptom is known, so name one with --exception and --message")
    held = " and ".join(filter(None, [f"torch {axis.cell.torch}", describe_pins(axis.held)]))
    return sentence(clauses or ["nothing was measured"], f"On {held}")


def _untested(timeline: LibraryTimeline) -> list[str]:
    tested = {version for version, result in timeline.results.items() if result.attempts}
    return [version for version in timeline.axis.versions if version not in tested]


def untested_line(timeline: LibraryTimeline) -> str:
    versions = [*map(_short, timeline.axis.versions)]
    inside = version_ranges([*map(_short, _untested(timeline))], versions)
    outside = f"all before {versions[0]} or after {versions[-1]}"
    return f"Untested of {timeline.axis.name}: {', and '.join(filter(None, [inside, outside]))}"


def along_document(
    verdict: Verdict, timelines: Sequence[LibraryTimeline], problems: Sequence[str]
) -> Document:
    """The status document, with histories that follow the library in place of torch."""
    document = status_document([verdict], problems)
    lead = min(timelines, key=lambda timeline: list(Status).index(timeline.status))
    (case,) = document["cases"]
    case |= {
        "status": lead.status.value,
        "in_doubt": lead.is_in_doubt,
        "summary": publishable(summarise_along(verdict, timelines)),
        "histories": [_history(one) for one in sorted(timelines, key=lambda one: one is not lead)],
        "results": [one for one in case["results"] if one["cell"] == lead.axis.cell.id],
    }
    searches = [
        _held(one) | {"versions": [*one.axis.versions], "untested": _untested(one), "commits": []}
        for one in timelines
    ]
    return document | {"searches": searches}


def _held(timeline: LibraryTimeline) -> Document:
    axis, cell = timeline.axis, timeline.axis.cell
    held = {"torch": cell.torch, "python": cell.python, "device": cell.device}
    return {"along": axis.name, **held, "with": dict(axis.held)}


def _history(timeline: LibraryTimeline) -> Document:
    axis = timeline.axis
    changes = [
        change_document(change)
        | {"before": axis.version_of(change.before), "after": axis.version_of(change.after)}
        for change in timeline.changes
    ]
    status = timeline.status.value
    return _held(timeline) | {"platform": axis.platform, "status": status, "changes": changes}


def along_comment(verdict: Verdict, timelines: Sequence[LibraryTimeline]) -> str:
    lines = [f"**{as_text(summarise_along(verdict, timelines))}**", ""]
    lines += ["| With | Outcome |", "|---|---|"]
    for result in (one for timeline in timelines for one in timeline.results.values()):
        outcome = f"{SYMBOLS[result.outcome]} {result.outcome.replace('-', ' ')}"
        lines.append(f"| {as_text(describe_pins(result.trial.vary))} | {as_text(outcome)} |")
    return "\n".join(lines) + "\n"

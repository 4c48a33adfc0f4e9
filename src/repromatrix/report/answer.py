"""One case's verdict in a few lines, as `try` and `bisect` end."""

import difflib
import itertools
import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from rich.text import Text

from repromatrix.analysis.verdict import Verdict
from repromatrix.judge.evidence import gather
from repromatrix.model.case import Symptom
from repromatrix.model.cell import describe_pins
from repromatrix.model.text import first_line, printable
from repromatrix.model.verdict import Outcome, Result
from repromatrix.report.labels import SYMBOLS
from repromatrix.report.reasons import describe_reason, describe_result
from repromatrix.report.terminal import STYLES

_MAX_DIFFERENCES = 3
_MAX_DIFFERING_LINES = 2
_MAX_COMPARED_LINES = 2000


def result_lines(results: Sequence[Result]) -> Iterator[Text]:
    names = list(map(_name, results))
    for name, result in zip(names, results, strict=True):
        outcome, attempts = result.outcome, len(result.attempts)
        shown = result.reproduced or result.passed
        tally = f" ({shown} of {attempts})" if attempts > 1 and shown else ""
        line = Text(f"{name:<{max(map(len, names))}}  ")
        line.append(f"{SYMBOLS[outcome]} {outcome}{tally}", STYLES[outcome])
        if outcome is not Outcome.PASSES:
            line.append(f"  {first_line(describe_result(result), 110)}", "dim")
        yield line


def _name(result: Result) -> str:
    cell = result.trial.cell
    words = f"{cell.torch:<6} py{cell.python} {cell.cuda} {describe_pins(result.trial.vary)}"
    return printable(words).strip()


def symptom_line(verdict: Verdict, declared_in: str) -> str:
    criterion = verdict.criterion
    if criterion.inferred:
        origin = f"the failure on the reported {verdict.case.reported}"
        failure = first_line(describe_reason(criterion.inferred.reason), 120)
        return f"Symptom: {failure} (from {origin})"
    if not criterion.symptoms:
        return "Symptom: none is known, so nothing is called fixed or regressed"
    return f"Symptom: {' or '.join(map(_describe, criterion.symptoms))} (from {declared_in})"


def _describe(symptom: Symptom) -> str:
    keys = {key: value for key, value in asdict(symptom).items() if value not in (None, False)}
    return ", ".join(
        f"{key} {json.dumps(value, ensure_ascii=False)}" for key, value in keys.items()
    )


def output_lines(verdict: Verdict, results: Sequence[Result]) -> list[str]:
    """How the printed text differs, for a script that has no other way to show its bug."""
    outputs = [
        (result, gather(result.evidence, verdict.case.source).own_output)
        for result in results
        if result.outcome is Outcome.PASSES and result.evidence
    ]
    if len(outputs) < 2 or not any(text for _, text in outputs):
        return []
    steps = [(old, new) for old, new in itertools.pairwise(outputs) if old[1] != new[1]]
    if not steps:
        return [f"It prints the same wherever it ends cleanly: {first_line(outputs[0][1], 100)}"]
    lines = []
    for (before, old), (after, new) in steps[:_MAX_DIFFERENCES]:
        lines.append(
            f"Output, from {' '.join(_name(before).split())} to {' '.join(_name(after).split())}:"
        )
        texts = [text.split("\n")[:_MAX_COMPARED_LINES] for text in (old, new)]
        changed = list(difflib.unified_diff(texts[0], texts[1], n=0, lineterm=""))[2:]
        for sign in "-+":
            own = [line[1:] for line in changed if line[0] == sign]
            lines += [f"  {sign} {first_line(line, 110)}" for line in own[:_MAX_DIFFERING_LINES]]
    return lines

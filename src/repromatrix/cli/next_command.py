"""The command that `try` and `bisect` suggest next, as a list of one line or none."""

import shlex
import sys
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from repromatrix.analysis.verdict import Verdict
from repromatrix.cases.overrides import Overrides
from repromatrix.commands.try_ import has_own_code
from repromatrix.model.case import Case
from repromatrix.model.cell import torch_order
from repromatrix.model.verdict import REPRODUCES_OR_PASSES, Outcome, Result, Status
from repromatrix.report.answer import output_lines

_ONE_OFF = ("--json", "--rerun", "--refresh", "--stage")


def command_after_try(
    script: Path, overrides: Overrides, verdict: Verdict, results: list[Result]
) -> list[str]:
    if command := command_for_symptom("try", verdict, results):
        return command
    if not any(result.outcome in REPRODUCES_OR_PASSES for result in results):
        return []
    changes = [change for timeline in verdict.timelines for change in timeline.changes]
    if changes and all(change.exact for change in changes):
        return _add_command(script, verdict.case, overrides)
    sides = [side.torch for one in changes if not one.exact for side in (one.before, one.after)]
    sides.sort(key=torch_order)
    ends = ["--torch", f"{sides[0]},{sides[-1]}"] if sides else []
    return _again("bisect", ends, drop=["--torch", "--interpreter", "--image"])


def command_for_symptom(name: str, verdict: Verdict, results: list[Result]) -> list[str]:
    """The one that makes the commonest failure the symptom, or asks what a wrong output is."""
    if verdict.status is not Status.INCONCLUSIVE or verdict.case.symptoms:
        return []
    failures = [r for r in results if r.outcome is Outcome.FAILS_DIFFERENTLY and r.signature]
    if not failures:
        only_prints = output_lines(verdict, results)
        return _again(name, ["--output", "TEXT_THAT_SHOWS_THE_BUG"]) if only_prints else []
    signature = Counter(r.signature for r in reversed(failures)).most_common(1)[0][0]
    if signature and signature.kind == "exception" and signature.phrase:
        return _again(name, ["--exception", signature.name, f"--message={signature.phrase}"])
    version = next(result.torch for result in failures if result.signature == signature)
    return _again(name, ["--reported", version], drop=["--reported"])


def _add_command(script: Path, case: Case, overrides: Overrides) -> list[str]:
    """Only if a header can hold what the options said, and the script has none yet."""
    is_unlike_a_case = overrides.vary or overrides.variables or overrides.arguments
    if is_unlike_a_case or has_own_code(case) or "[tool.repromatrix]" in case.source:
        return []
    options = [*overrides.symptom.items(), *(("with", one) for one in overrides.requirements)]
    options += [("reported", overrides.reported)] if overrides.reported else []
    words = (f"--{key}={value}" for key, value in options)
    return ["Next: " + shlex.join(["repromatrix", "add", str(script), *words])]


def _again(name: str, add: Sequence[str], drop: Collection[str] = ()) -> list[str]:
    """The command line that is running, as `name`, with these words and less those options."""
    given = sys.argv[2:]
    end = given.index("--") if "--" in given else len(given)
    words, kept = iter(given[:end]), []
    for word in words:
        option, has_value, _ = word.partition("=")
        if option in drop and not has_value:
            next(words, None)
        elif option not in drop and word not in _ONE_OFF:
            kept.append(word)
    return ["Next: " + shlex.join(["repromatrix", name, *kept, *add, *given[end:]])]

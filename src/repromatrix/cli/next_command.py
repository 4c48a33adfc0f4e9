"""The command that `try` and `bisect` suggest next, as a list of one line or none."""

import shlex
import sys
from collections import Counter
from collections.abc import Collection, Sequence

from typer.core import TyperOption

from repromatrix.analysis.verdict import Verdict
from repromatrix.cases.overrides import Overrides
from repromatrix.cli.app import load_command
from repromatrix.intake.exits import UNCLEAR_ZERO
from repromatrix.intake.sources import is_report
from repromatrix.model.case import Case
from repromatrix.model.reason import Code
from repromatrix.model.verdict import Outcome, Result, Status

_ONE_OFF = ("--json", "--markdown", "--rerun", "--refresh", "--stage")
_WANTS_GPU = (Code.NO_GPU, Code.NEEDS_GPU)


def command_after_try(
    source: str, overrides: Overrides, verdict: Verdict, results: list[Result]
) -> list[str]:
    if command := command_for_verdict("try", source, verdict, results):
        return command
    if source == "-" or verdict.status is Status.INCONCLUSIVE:
        return []
    changes = [change for timeline in verdict.timelines for change in timeline.changes]
    if changes and all(change.exact for change in changes):
        return _add_command(source, verdict.case, overrides)
    sides = [side for one in changes if not one.exact for side in (one.before, one.after)]
    # A search installs its ends, and follows one CUDA build.
    builds = {(r.torch, r.trial.cell.cuda) for r in results if r.trial.cell.device == "cuda"}
    if not all(side.is_installable for side in sides) or len(builds) > len(dict(builds)):
        return []
    versions = sorted(side.torch for side in sides)
    ends = ["--torch", f"{versions[0]},{versions[-1]}"] if sides else []
    return _again("bisect", ends, drop=["--torch"])


def command_for_one_file(case: Case) -> list[str]:
    """Suggests `reduce` if the script has other files, which a Markdown comment leaves out."""
    if not case.files:
        return []
    why = "The comment leaves out the files beside the script. `reduce` folds them into it."
    return [why, *_again("reduce", [], drop=["--torch"])]


def command_for_verdict(
    name: str, source: str, verdict: Verdict, results: list[Result]
) -> list[str]:
    """Suggests a command that could give a verdict where there is none."""
    case = verdict.case
    if verdict.status is not Status.INCONCLUSIVE or source == "-":
        return []
    if case.device == "cuda" and all(result.reason.code in _WANTS_GPU for result in results):
        return _again(name, ["--on-cpu"], drop=["--cuda"])
    if case.symptoms:
        return []
    if case.todo == UNCLEAR_ZERO:
        return _again(name, ["--exit", "0"])
    # A failure that the reported version does not have may be the fix, such as a new check.
    on_reported = [r for r in results if r.torch == case.reported and r.attempts] or results
    failures = [r for r in on_reported if r.outcome is Outcome.FAILS_DIFFERENTLY and r.signature]
    if not failures:
        can_compare = any(result.reason.code is Code.NOT_COMPARED for result in results)
        return _again(name, ["--differs-from-eager"]) if can_compare else []
    signature = Counter(r.signature for r in reversed(failures)).most_common(1)[0][0]
    if signature and signature.kind == "exception" and signature.phrase:
        return _again(name, ["--exception", signature.name, f"--message={signature.phrase}"])
    failure = next(result for result in failures if result.signature == signature)
    if failure.torch == case.reported or failure.on_cpu:
        return []
    return _again(name, ["--reported", failure.torch], drop=["--reported"])


def _add_command(source: str, case: Case, overrides: Overrides) -> list[str]:
    """Suggests `add`, if the script has no header yet and one could hold what the options said."""
    is_private = bool(overrides.private_variables)
    has_own_code = case.sources or any("@" in text for text in case.dependencies)
    is_unlike_a_case = overrides.vary or overrides.arguments or is_private or has_own_code
    if is_unlike_a_case or ("[tool.repromatrix]" in case.source and not is_report(source)):
        return []
    return _again("add", [], drop=["--reports"])


def _again(name: str, add: Sequence[str], drop: Collection[str] = ()) -> list[str]:
    """Repeats the running command line as the command `name`, with the words of `add`.

    It leaves out the options of `drop`, and those that `name` does not have.
    """
    _, running, *given = sys.argv
    end = given.index("--") if "--" in given else len(given)
    takes_value, wanted = _options_of(running), _options_of(name).keys() - {*drop, *_ONE_OFF}
    words, kept = iter(given[:end]), []
    for word in words:
        option, has_value, _ = word.partition("=")
        value = [next(words)] if takes_value.get(option) and not has_value else []
        if option in wanted or option not in takes_value:
            kept += [word, *value]
    return ["Next: " + shlex.join(["repromatrix", name, *kept, *add, *given[end:]])]


def _options_of(command: str) -> dict[str, bool]:
    """Each option of a command, and whether it takes a value."""
    options = (one for one in load_command(command).params if isinstance(one, TyperOption))
    return {name: not option.is_flag for option in options for name in option.opts}

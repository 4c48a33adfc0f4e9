"""How `try` and `bisect` begin and end."""

import shlex
import sys
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from repromatrix.analysis.summary import SYMPTOM_ADVICE
from repromatrix.cases.overrides import Overrides
from repromatrix.cli.console import grouped, say, show
from repromatrix.model.errors import InputError
from repromatrix.model.verdict import MEASURED, Outcome, Result, Status, Verdict
from repromatrix.report import answer
from repromatrix.report.document import Document, as_json, status_document
from repromatrix.report.vocabulary import file_stem, stage_lines
from repromatrix.runner.execution import Execution

_ONE_OFF = ("--json", "--rerun", "--refresh", "--stage")


def check_arguments(arguments: Sequence[str]) -> None:
    """A version or a second script must not quietly become the script's argument."""
    if arguments and sys.argv[-len(arguments) - 1] != "--":
        raise InputError(
            f"'{arguments[0]}' is one word too many. Name versions with --torch, and put the "
            "script's own arguments after --."
        )


def tell_notes(execution: Execution) -> None:
    run = execution.run
    notes = [*run.plan.notes, *run.catalog.notes, *run.project.store.damage]
    for note in [*notes, *(f"Left out {line}" for line in grouped(run.plan.left_out))]:
        execution.caution(note)


def conclude(
    execution: Execution,
    results: Sequence[Result],
    overrides: Overrides,
    report: Path,
    lines: Sequence[str],
    document: Document | None,
) -> bool:
    """`lines` follow the verdict. A `document` is printed as JSON. True if any was measured."""
    project = execution.run.project
    (verdict,) = project.verdicts()
    criterion = project.assessor().criterion(verdict.case)
    tell = show if document is None else say
    if document is None:
        for line in answer.result_lines(results):
            show(line)
        # The next command says the same more briefly.
        story, advice, _ = verdict.summary.partition(f"; {SYMPTOM_ADVICE}")
        show(f"\n{story}{advice and '.'}")
    else:
        print(as_json(status_document([verdict], project.store.damage) | document), end="")
    flags = " and ".join(f"--{key}" for key in overrides.symptom)
    tell(answer.symptom_line(verdict, criterion, flags or "its header"))
    is_silent = verdict.status in (Status.INCONCLUSIVE, Status.NOT_REPRODUCED)
    for text in [
        *stage_lines(verdict),
        *answer.output_lines(verdict, results if is_silent else ()),
    ]:
        tell(text)
    tell(f"Logs: {report.resolve().with_name('pages') / file_stem(verdict.case.id)}.html")
    for text in lines:
        tell(text)
    for trial, reason in execution.bench.errors.items():
        say(f"error: {trial.cell.id}: {reason}", "red")
    return any(result.outcome in MEASURED for result in results)


def command_again(name: str, add: Sequence[str] = (), drop: Collection[str] = ()) -> str:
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
    return "Next: " + shlex.join(["repromatrix", name, *kept, *add, *given[end:]])


def command_for_symptom(name: str, verdict: Verdict, results: Sequence[Result]) -> str | None:
    """The one that makes the commonest failure the symptom, or asks what a wrong output is."""
    failures = [r for r in results if r.outcome is Outcome.FAILS_DIFFERENTLY and r.signature]
    if verdict.status is not Status.INCONCLUSIVE or verdict.case.symptoms:
        return None
    if not failures:
        only_prints = answer.output_lines(verdict, results)
        return command_again(name, ["--output", "TEXT_THAT_SHOWS_THE_BUG"]) if only_prints else None
    signature = Counter(r.signature for r in reversed(failures)).most_common(1)[0][0]
    if signature and signature.kind == "exception" and signature.phrase:
        return command_again(name, ["--exception", signature.name, f"--message={signature.phrase}"])
    version = next(result.torch for result in failures if result.signature == signature)
    return command_again(name, ["--reported", version], drop=["--reported"])

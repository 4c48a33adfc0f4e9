"""What every command with a `Run` prints before it measures, and after."""

import time
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NoReturn

from rich.text import Text

from repromatrix.analysis.verdict import Verdict
from repromatrix.cli.console import say, show, show_json
from repromatrix.cli.exits import finish
from repromatrix.cli.progress import ConsoleProgress
from repromatrix.commands.project import Project
from repromatrix.commands.request import Request
from repromatrix.commands.run import Run
from repromatrix.model.text import count, format_size, grouped
from repromatrix.report.document import Document, status_document
from repromatrix.report.labels import stage_lines
from repromatrix.report.terminal import plain_table
from repromatrix.schedule.estimate import ATTEMPTS_TO_CONFIRM
from repromatrix.schedule.strategies import Strategy, follow_sweep


def start_run(
    project: Project,
    request: Request,
    progress: ConsoleProgress,
    as_json: bool = False,
    strategy: Strategy = follow_sweep,
) -> Run:
    """Plans a run and announces it. The command ends here if the run is dry or empty."""
    with progress:
        run = Run(project, request, progress)
        remarks = run.remarks.notes if request.is_dry else run.remarks.lines()
        for note in [*remarks, *run.installs()]:
            progress.note(note)
    if request.is_dry:
        (show_json if as_json else _show_preview)(run.preview(strategy))
        if not as_json and request.options.confirm and len(run.plan.cells) > 1:
            show(f"Each new change takes {ATTEMPTS_TO_CONFIRM} or more attempts to confirm.")
        finish(run.problems)
    if not (run.plan.cells and run.plan.cases):
        if as_json:
            show_json(status_document(project.verdicts(), run.problems))
        finish(run.problems)
    for problem in run.problems:
        progress.note(f"Going on without: {problem}")
    return run


def _show_preview(preview: Document) -> None:
    table = plain_table("cell", "environment", "to run", "already known", "skipped")
    for cell in preview["cells"]:
        trials = cell["trials"]
        known = Counter(trial["outcome"] for trial in trials if trial["action"] == "reuse")
        skipped = Counter(trial["reason"] for trial in trials if trial["action"] == "skip")
        table.add_row(
            cell["id"],
            _describe_environment(cell),
            str(sum(trial["action"] == "run" for trial in trials)),
            ", ".join(f"{number} {outcome}" for outcome, number in known.items()),
            Text("; ".join(f"{number}: {reason}" for reason, number in skipped.items())),
        )
    if preview["cells"]:
        show(table)
    for line in grouped({one["id"]: one["reason"] for one in preview["left_out"]}, most=12):
        show(f"Left out {line}")
    follow_ups = preview["follow_ups"]
    more = f", and {follow_ups} more that the stored results call for" if follow_ups else ""
    show(f"A run would make {count(preview['attempts'], 'attempt')}{more}.")


def _describe_environment(cell: Document) -> str:
    if cell["download"] == 0:
        return "installed" if cell["installed"] else "not needed"
    return f"download {format_size(cell['download'])}" if cell["download"] else "download"


def sum_up(run: Run) -> None:
    """Says what the run could not measure and why, and how much work it did."""
    for line in grouped(run.blocked_cells()):
        say(f"Not run in {line}", "yellow")
    if (waiting := run.cases_without_gpu()) and not run.plan.options.on_cpu:
        cases = count(len(waiting), "CUDA case")
        say(f"With no GPU, --on-cpu runs {cases} with the CPU in its place.", "yellow")
    errors = {f"{trial.label} in {trial.cell.id}": why for trial, why in run.runner.errors.items()}
    for line in grouped(errors, most=1):
        say(f"error: {line}", "red")
    attempts, reused = count(run.runner.attempts, "attempt"), count(run.runner.reused, "result")
    say(f"{attempts} in {time.monotonic() - run.started:.0f} s; {reused} reused.")


def show_stages_and_report(run: Run, as_json: bool, verdicts: Iterable[Verdict]) -> None:
    write = say if as_json else show
    for verdict in verdicts if run.plan.options.stage else ():
        for line in stage_lines(verdict):
            write(f"{verdict.case.id}: {line}")
    if run.report:
        write(f"Report: {run.report.resolve()}")


def finish_run(
    run: Run, failures: Mapping[str, str], problems: Iterable[str] = (), needs_result: bool = True
) -> NoReturn:
    """Exits. `failures` holds what met a condition of --fail-on, each with its reason."""
    for line in grouped(failures, most=10):
        say(f"--fail-on: {line}", "red")
    finish(
        [*run.problems, *problems], is_good=(run.has_measured or not needs_result) and not failures
    )

"""`run`, `plan` and `shell`: the commands that work on a project's matrix."""

import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from rich.text import Text
from typer import Argument, Exit, Option

from repromatrix.analysis.news import FAIL_ON_KINDS, news_since
from repromatrix.analysis.trials import ruled_out
from repromatrix.cases.load import NoSuchCase
from repromatrix.cli import options as o
from repromatrix.cli.console import say, show, show_json
from repromatrix.cli.exits import finish
from repromatrix.cli.progress import ConsoleProgress
from repromatrix.cli.status import show_verdicts
from repromatrix.commands.plan import plan_document
from repromatrix.commands.planning import DEFAULT_MATRIX, NO_CELLS, Selection, plan_run
from repromatrix.commands.project import Project
from repromatrix.commands.runner import Runner
from repromatrix.commands.shell import only_cell, only_combination, prepared_shell
from repromatrix.execute.attempt import SCRIPT_NAME
from repromatrix.model.errors import InputError, suggest
from repromatrix.model.reason import Code
from repromatrix.model.text import count, grouped
from repromatrix.model.verdict import MEASURED, SHOWS_BUG, Outcome
from repromatrix.report.document import Document, status_document
from repromatrix.report.labels import stage_lines
from repromatrix.report.news import describe_news, read_baseline
from repromatrix.report.reasons import describe_reason
from repromatrix.report.terminal import plain_table
from repromatrix.schedule.sweep import planned_jobs

# The one condition of --fail-on that needs no news.
REPRODUCES = "reproduces"

# `test` has these options too.
Exact = Annotated[
    bool, o.running("--exact", help="Install more versions, to date each change exactly.")
]
RecordOnly = Annotated[
    bool, o.running("--record-only", help="Only measure: confirm nothing and write no report.")
]
ConfirmOnly = Annotated[
    bool, o.running("--confirm-only", help="Only make the attempts that confirm the changes.")
]
NoReport = Annotated[bool, o.running("--no-report", help="Do not write the report.")]
FailOn = Annotated[
    str,
    Option(
        metavar="A,B",
        help="Exit with 1 on a new regression, change or error, or while a case reproduces.",
    ),
]
BaselineFile = Annotated[
    Path | None,
    Option(metavar="STATUS.json", help="For --fail-on, what this document holds is not new."),
]


def run(
    cells: o.MatrixOptions,
    folders: o.Folders,
    where: o.BackendOptions,
    how: o.RunOptions,
    case: o.CaseGlobs = None,
    all_patches: o.AllPatches = False,
    exact: Exact = False,
    record_only: RecordOnly = False,
    confirm_only: ConfirmOnly = False,
    no_report: NoReport = False,
    fail_on: FailOn = "",
    baseline: BaselineFile = None,
    json: o.Json = False,
) -> None:
    """Run every case in every cell, confirm the changes, write the report and print the verdicts.

    A cell is one torch version on one Python and CUDA build. For example:
      repromatrix run --torch 2.7,2.8,latest --case 'einops-*'
      repromatrix run --profile full --fail-on regression
    """
    started, tell = time.monotonic(), say if json else show
    conditions = fail_on_conditions(fail_on)
    selection, settings = cells.selection(all_patches), where.settings()
    options = replace(how.options(confirm=not record_only, exact=exact), unattended=record_only)
    project = _open_project(folders, case, selection)
    writes_report = not (record_only or no_report)
    if writes_report:
        project.check_reports()
    known = read_baseline(baseline) if baseline else None
    if conditions and not known:
        known = project.baseline()

    with ConsoleProgress() as progress:
        runner, remarks = plan_run(project, selection, settings, options, progress)
        problems = [*project.selected.problems.values(), *remarks.problems]
        for note in remarks.lines():
            progress.note(note)
        if not (runner.state.plan.cells and runner.state.plan.cases):
            if json:
                show_json(status_document(project.verdicts(), problems or [NO_CELLS]))
            finish(problems or [NO_CELLS])
        for problem in problems:
            progress.note(f"Going on without: {problem}")
        runner.run_plan(confirm_only)

    report = None
    if writes_report:
        project.end_run()
        report = project.write_report()
    verdicts = project.verdicts()
    if json or report:
        show_verdicts(project, json)
    for verdict in verdicts if options.stage else ():
        for line in stage_lines(verdict):
            tell(f"{verdict.case.id}: {line}")
    has_measured = _sum_up(runner, time.monotonic() - started)
    if report:
        tell(f"Report: {report.resolve()}")
    news = [one for one in news_since(known, verdicts) if one.kinds & conditions] if known else []
    for item in news:
        say(f"--fail-on: {item.case}: {describe_news(item)}", "red")
    showing = _still_showing(runner) if REPRODUCES in conditions else {}
    for line in grouped(showing):
        say(f"--fail-on: {line}", "red")
    finish(problems, is_good=has_measured and not (news or showing))


def _open_project(folders: o.Folders, globs: o.Words, selection: Selection) -> Project:
    """With the cases of --case selected, or else those that the matrix file lists."""
    listed = [] if globs else selection.default_cases()
    file = selection.matrix or DEFAULT_MATRIX
    try:
        project = folders.open(globs or listed, selection.all_packages())
    except NoSuchCase as error:
        if not listed:
            raise
        raise InputError(f"{file}: cases: {error} --case replaces that list.") from None
    chosen, total = len(project.selected.cases), len(project.corpus.cases)
    if listed and chosen < total:
        say(f"{file} chooses {chosen} of the {total} cases. --case '*' takes them all.", "dim")
    return project


def _still_showing(runner: Runner) -> dict[str, str]:
    """Only in this run's cells, so that a version that is no longer supported fails nothing."""
    return {
        f"{job.trial.label} in {job.cell.id}": job.result.outcome
        for job in planned_jobs(runner.state)
        if job.result.outcome in SHOWS_BUG
    }


def fail_on_conditions(text: str) -> set[str]:
    conditions = {word.strip().lower() for word in text.split(",")} - {""}
    known = (*FAIL_ON_KINDS, REPRODUCES)
    for word in sorted(conditions.difference(known)):
        raise InputError(f"--fail-on: unknown condition '{word}'. {suggest(word, known)}")
    return conditions


def _sum_up(runner: Runner, seconds: float) -> bool:
    """Says what the run did not measure, and why. Returns whether it has any result."""
    jobs = planned_jobs(runner.state)
    has_measured = any(job.result.outcome in MEASURED for job in jobs)
    blocked = {
        job.cell.id: describe_reason(job.result.reason)
        for job in jobs
        if job.result.outcome is Outcome.NOT_RUN
        and not (job.result.attempts or ruled_out(job.case, job.trial, job.options.on_cpu))
    }
    for line in grouped(blocked):
        say(f"Not run in {line}", "yellow")
    measured = {job.case.id for job in jobs if job.result.attempts}
    waiting = {job.case.id for job in jobs if job.result.reason.code is Code.NEEDS_GPU} - measured
    if waiting and not runner.state.plan.options.on_cpu:
        cases = count(len(waiting), "CUDA case")
        say(f"With no GPU, --on-cpu runs {cases} with the CPU in its place.", "yellow")
    errors = {f"{trial.label} in {trial.cell.id}": why for trial, why in runner.errors.items()}
    for line in grouped(errors, most=1):
        say(f"error: {line}", "red")
    attempts, reused = count(runner.attempts, "attempt"), count(runner.reused, "result")
    say(f"{attempts} in {seconds:.0f} s; {reused} reused.")
    if not has_measured:
        say("Nothing was measured. `repromatrix status CASE` gives each cell's reason.", "red")
    return has_measured


def plan(
    cells: o.MatrixOptions,
    folders: o.Folders,
    where: o.BackendOptions,
    case: o.CaseGlobs = None,
    all_patches: o.AllPatches = False,
    timeout: o.Timeout = None,
    max_memory: o.MaxMemory = None,
    rerun: o.Rerun = False,
    refresh: o.Refresh = False,
    on_cpu: o.OnCpu = False,
    json: o.Json = False,
) -> None:
    """Show what `run` would do, what it would reuse and what it would leave out.

    It installs nothing. For example:
      repromatrix plan --torch '>=2.7' --python 3.11,3.12
    """
    how = o.RunOptions(
        timeout=timeout, max_memory=max_memory, rerun=rerun, refresh=refresh, on_cpu=on_cpu
    )
    selection = cells.selection(all_patches)
    project = _open_project(folders, case, selection)
    runner, remarks = plan_run(
        project, selection, where.settings(), how.options(), ConsoleProgress(), may_pull=False
    )
    problems = [*project.selected.problems.values(), *remarks.problems]
    document, backends = plan_document(runner.state, remarks, problems), runner.machine.backends
    for note in [*remarks.notes, backends.safety_note(backends.main)]:
        say(note, "dim")
    if json:
        show_json(document)
    else:
        if document["cells"]:
            _show_cells(document["cells"])
        for line in grouped(remarks.left_out, most=12):
            show(f"Left out {line}")
    finish(problems if problems or document["cells"] else [NO_CELLS])


def _show_cells(cells: list[Document]) -> None:
    table = plain_table("cell", "to run", "already known", "skipped")
    for cell in cells:
        trials = cell["trials"]
        known = Counter(trial["outcome"] for trial in trials if trial["action"] == "reuse")
        skipped = Counter(trial["reason"] for trial in trials if trial["action"] == "skip")
        table.add_row(
            cell["id"],
            str(sum(trial["action"] == "run" for trial in trials)),
            ", ".join(f"{number} {outcome}" for outcome, number in known.items()),
            Text("; ".join(f"{number}: {reason}" for reason, number in skipped.items())),
        )
    show(table)


def shell(
    name: Annotated[str, Argument(metavar="CASE", help="Set the shell up for this case.")],
    cells: o.MatrixOptions,
    folders: o.Folders,
    where: o.BackendOptions,
    command: Annotated[
        o.Words, Argument(metavar="-- COMMAND", help="Run this command instead of a shell.")
    ] = None,
    vary: Annotated[
        o.Words, Option(metavar="NAME=VERSION", help="Choose one of the case's `vary` versions.")
    ] = None,
    max_disk: o.MaxDisk = None,
    max_memory: o.MaxMemory = None,
) -> None:
    """Open a shell with one torch version and the case's dependencies installed.

    Nothing that you do there is recorded. For example:
      repromatrix shell my-case --torch 2.7.1
      repromatrix shell my-case --torch 2.7.1 -- python repro_case.py
    """
    options = o.RunOptions(max_disk=max_disk, max_memory=max_memory).options()
    selection = cells.selection()
    project = folders.open([name], selection.all_packages())
    case = project.only_case(name)
    pins = only_combination(case, vary or [])
    with ExitStack() as stack:
        with ConsoleProgress() as progress:
            runner, remarks = plan_run(project, selection, where.settings(), options, progress)
            cell = only_cell(runner.state.plan, remarks, case)
            enter = stack.enter_context(prepared_shell(runner, cell, case, pins, command or []))
        if not command:
            say(f"In {cell.id}. Run {case.id} with `python {SCRIPT_NAME}`; leave with `exit`.")
        raise Exit(enter())

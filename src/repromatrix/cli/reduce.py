"""`reduce`: the command that makes a small script of a failing project."""

import ast
import os
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from repromatrix.analysis.results import Results
from repromatrix.backends.landlock import landlock_version
from repromatrix.cases.files import helpers_in
from repromatrix.cases.overrides import Overrides
from repromatrix.cases.syntax import names_used
from repromatrix.cli import options as o
from repromatrix.cli.bug_options import BugOptions
from repromatrix.cli.console import say
from repromatrix.cli.exits import ExitStatus, finish
from repromatrix.cli.measuring import start_run
from repromatrix.cli.progress import ConsoleProgress
from repromatrix.commands.checks import Checker, Side
from repromatrix.commands.project import Project
from repromatrix.commands.reduce import Reduction
from repromatrix.commands.reduce_versions import (
    bad_then_good,
    failing_version,
    open_project,
    with_own_packages_as_files,
    with_versions_from_try,
)
from repromatrix.commands.request import Request
from repromatrix.commands.run import Run
from repromatrix.model.errors import InputError
from repromatrix.model.records import PlanRecord
from repromatrix.model.symptom import Hangs, RunsOutOfMemory
from repromatrix.model.text import count
from repromatrix.model.verdict import REPRODUCES_OR_PASSES
from repromatrix.reduce.candidate import lines_of_code
from repromatrix.report.issue import bug_report

_ONE_VERSION = (
    "With one version, only the fingerprint of the failure says that this is the same bug. "
    "A second version, which passes, would guard against a mistake that looks like it."
)
_RISKY_CALLS = {"rmtree", "unlink", "rmdir", "remove", "rename", "system", "subprocess"}


def reduce(
    source: Annotated[
        str, Argument(metavar="SCRIPT", help="Reduce this script or folder, with its modules.")
    ],
    bug: BugOptions,
    cells: o.PairOptions,
    where: o.BackendOptions,
    limits: o.LimitOptions,
    save: Annotated[
        Path, Option(metavar="FILE", help="Write the small script to this new file.")
    ] = Path("repro.py"),
    minutes: Annotated[
        float, o.running(min=0, metavar="N", help="Stop shrinking it after this many minutes.")
    ] = 10,
    reports: o.OwnReports = None,
) -> None:
    """Shrink a failing project to one small script, and print a report for PyTorch's tracker.

    Name a version that has the bug and one that does not, or let it take them from `try`:
      repromatrix reduce train.py --torch 2.7.1,2.8.0 --save repro.py -- --compile eager
      repromatrix reduce my-project --differs-from-eager > report.md
    """
    if os.path.lexists(save) or not os.access(save.parent, os.W_OK):
        raise InputError(f"{save}: it exists or cannot be written. Name a new file with --save.")
    overrides, progress = bug.overrides(), ConsoleProgress(is_brief=True)
    project = o.warn_of_damage(open_project(source, overrides, reports))
    selection, options = cells.selection(), replace(limits.options(), confirm=False)
    if not cells.names_a_version:
        selection = with_versions_from_try(selection, project, source)
    request = Request(selection, where.settings(), options, writes_report=False)
    run = start_run(project, request, progress)
    _refuse_what_cannot_be_reduced(run)

    with progress, ExitStack() as stack:
        run.measure()
        checker = _checker(run, source, overrides, stack)
        reduction = Reduction(checker, progress, minutes * 60, lambda text: _write(save, text))
        is_interrupted = False
        try:
            reduction.run(repeats=project.verdicts()[0].confirmations)
        except KeyboardInterrupt:
            if not reduction.confirmed:
                raise
            is_interrupted = True
    is_steady = _show_result(project, checker, reduction, save)
    if is_interrupted:
        raise Exit(ExitStatus.INTERRUPTED)
    finish(is_good=is_steady)


def _refuse_what_cannot_be_reduced(run: Run) -> None:
    (case,), cells = run.plan.cases, run.plan.cells
    if len(cells) > 2:
        raise InputError("Name two versions at most: one that has the bug, and one that does not.")
    if case.vary:
        raise InputError("A reduction holds each package at one version. Use --with, not `vary`.")
    if any(one.cost or one.find(Hangs) or one.find(RunsOutOfMemory) for one in case.symptoms):
        raise InputError(
            "A bug of time or memory cannot be reduced, since each edit changes both. Name an "
            "exception, a crash, a warning or a difference from eager."
        )
    backends = (run.runner.machine.source(cell).backend for cell in cells)
    if not (landlock_version() or all(backend.is_confined for backend in backends)):
        raise InputError(
            "A reduction runs damaged code, and this system cannot keep that from your files. "
            "Use --backend docker, or Linux 5.13 or newer with Landlock."
        )


def _checker(run: Run, source: str, overrides: Overrides, stack: ExitStack) -> Checker:
    (case,), results = run.plan.cases, run.project.results
    if not results.criterion(case).is_known:
        case = replace(case, reported=failing_version(run.results) or "")
    found = [results.result(case, one.trial, one.platform) for one in run.results]
    originals = [result.evidence for result in bad_then_good(found, source) if result.evidence]
    criterion, case = results.criterion(case), with_own_packages_as_files(case)
    sides = [Side(run.runner, case, attempt, stack) for attempt in originals]
    private = tuple(one for one in case.variables if one[0] in overrides.private_variables)
    return Checker(case, criterion, sides, private)


def _write(path: Path, text: str) -> None:
    """In one step, so that Ctrl-C leaves a whole script."""
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        partial.write_text(text, encoding="utf-8")
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _show_result(project: Project, checker: Checker, reduction: Reduction, save: Path) -> bool:
    """Returns whether each attempt of the saved script had the outcome that it should."""
    assert reduction.confirmed
    original, case = checker.case, checker.as_case(reduction.confirmed)
    plans = [replace(r, cells=()) for r in project.store.records if isinstance(r, PlanRecord)]
    verdict = Results({case.id: case}, [*plans, *reduction.attempts]).verdict(case)
    print(bug_report(verdict, reduction.attempts[0]), end="")

    sources = [original.source, *dict(helpers_in(original.files, original.source)).values()]
    before, after = sum(map(lines_of_code, sources)), count(lines_of_code(case.source), "line")
    say(f"\nSaved {save}: {after} of code, from {before}, after {count(checker.count, 'check')}.")
    used = {part for name in names_used(ast.parse(case.source)) for part in name.split(".")}
    is_steady = all(result.outcome in REPRODUCES_OR_PASSES for result in verdict.results)
    if len(checker.sides) == 1:
        say(_ONE_VERSION, "yellow")
    if reduction.is_out_of_time:
        say("The time ran out. Give it more with --minutes, or reduce the saved script.", "yellow")
    if not is_steady:
        say("Its outcome is not the same each time, as the table shows.", "yellow")
    for name, _ in checker.private:
        say(f"It was also given the variable {name}, which the file leaves out.", "yellow")
    if used & _RISKY_CALLS:
        say("It may remove files or start programs. Read it before you run it.", "yellow")
    return is_steady

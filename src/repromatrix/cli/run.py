"""`run`, `plan` and `shell`: the commands that work on a project's matrix."""

from contextlib import ExitStack
from dataclasses import replace
from typing import Annotated

from typer import Argument, Exit, Option

from repromatrix.cases.load import NoSuchCase
from repromatrix.cli import options as o
from repromatrix.cli.console import say
from repromatrix.cli.measuring import finish_run, show_stages_and_report, start_run, sum_up
from repromatrix.cli.progress import ConsoleProgress
from repromatrix.cli.status import show_verdicts
from repromatrix.commands.planning import plan_run
from repromatrix.commands.project import Project
from repromatrix.commands.selection import DEFAULT_MATRIX, Selection
from repromatrix.commands.shell import only_cell, only_combination, prepared_shell
from repromatrix.execute.attempt import SCRIPT_NAME
from repromatrix.model.errors import InputError


def run(
    cells: o.MatrixOptions,
    folders: o.Folders,
    how: o.SplitRunOptions,
    where: o.BackendOptions,
    case: o.CaseGlobs = None,
    json: o.Json = False,
) -> None:
    """Run every case in every cell, confirm the changes, write the report and print the verdicts.

    A case is a script that shows one bug. A cell is one torch version on one Python and CUDA build,
    and matrix.yaml lists them. For example:
      repromatrix run --torch 2.7,2.8,latest --case 'einops-*'
      repromatrix run --profile full --fail-on regression
    """
    request, progress = how.request(cells.selection(), where), ConsoleProgress()
    project = _open_project(folders, case, request.selection)
    run = start_run(project, request, progress, json)
    with progress:
        run.measure()
    if json or run.report:
        show_verdicts(project, json)
    sum_up(run)
    if not run.has_measured:
        say("Nothing was measured. `repromatrix status CASE` gives each cell's reason.", "red")
    show_stages_and_report(run, json, project.verdicts())
    finish_run(run, run.failures())


def plan(
    cells: o.MatrixOptions,
    folders: o.Folders,
    how: o.SweepOptions,
    where: o.BackendOptions,
    case: o.CaseGlobs = None,
    json: o.Json = False,
) -> None:
    """Show what `run` would install, attempt, reuse and leave out, as `run --dry-run` does.

    For example:
      repromatrix plan --torch '>=2.7' --python 3.11,3.12
    """
    request = replace(how.request(cells.selection(), where), is_dry=True)
    start_run(_open_project(folders, case, request.selection), request, ConsoleProgress(), json)


def _open_project(folders: o.Folders, globs: o.Words, selection: Selection) -> Project:
    """Selects the cases of --case, or else those that the matrix file lists."""
    listed = [] if globs else selection.default_cases(folders.cases)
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
    options = o.LimitOptions(max_disk=max_disk, max_memory=max_memory).options()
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

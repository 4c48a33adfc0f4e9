"""Opens a shell in one cell, set up as an attempt of a case would be."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from packaging.utils import canonicalize_name

from repromatrix import config
from repromatrix.commands.runner import Runner
from repromatrix.commands.selection import Remarks
from repromatrix.execute.attempt import plain_command
from repromatrix.execute.case_run import with_inputs
from repromatrix.execute.open_cell import open_cell
from repromatrix.model.case import Case
from repromatrix.model.cell import Cell, Pins
from repromatrix.model.errors import InputError
from repromatrix.schedule.plan import Plan

_ANY_SHELL = ["/bin/sh", "-c", 'exec "$(command -v bash || echo sh)"']
# Through a shell, which looks on the cell's PATH and reports a program that is not there.
_PROGRAM = ["/bin/sh", "-c", 'exec "$@"', "sh"]


def only_combination(case: Case, asked: list[str]) -> Pins:
    parts = (word.partition("=") for text in asked for word in text.split(","))
    pins = {(canonicalize_name(name.strip()), version.strip("= ")) for name, _, version in parts}
    fitting = [one for one in case.combinations() if pins <= set(one)]
    if len(fitting) == 1:
        return fitting[0]
    if not case.vary:
        raise InputError(f"{case.id} has no `vary`. Drop --vary.")
    options = [",".join(map("=".join, one)) for one in (fitting or case.combinations())[:12]]
    raise InputError(f"{case.id} varies. Choose one with --vary: {' or '.join(options)}.")


def only_cell(plan: Plan, remarks: Remarks, case: Case) -> Cell:
    cells = [cell for cell in plan.cells if case.runs_on(cell.device)]
    if not cells:
        reasons = [*remarks.problems, *(f"{n}: {why}." for n, why in remarks.left_out.items())]
        raise InputError(next(iter(reasons), f"{case.id} needs a {case.device} cell. Use --cuda."))
    if len(cells) > 1:
        ids = ", ".join(cell.id for cell in cells[:12])
        raise InputError(f"A shell is in one cell. Choose one with --cell: {ids}.")
    return cells[0]


@contextmanager
def prepared_shell(
    runner: Runner, cell: Cell, case: Case, vary: Pins, argv: list[str]
) -> Iterator[Callable[[], int]]:
    """Installs what the cell needs, and gives a function that enters it."""
    limits = runner.state.plan.options.limits_for(case)
    with open_cell(runner.machine, cell, case, limits, vary) as opened:
        command = plain_command(with_inputs(opened.setup, case), case.source)
        env = {**command.env, "TERM": config.terminal_type(), "PROMPT": f"({cell.id}) \\W $ "}
        files = {**command.files, "home/.bashrc": b'PS1="$PROMPT"\n'}
        program = [*_PROGRAM, *argv] if argv else _ANY_SHELL
        yield partial(
            opened.setup.backend.interact, replace(command, argv=program, env=env, files=files)
        )

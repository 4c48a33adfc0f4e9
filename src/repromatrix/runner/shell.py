"""Opens a shell in one cell, set up as an attempt of a case would be."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from repromatrix.environments.environment import Unavailable, solution_for
from repromatrix.model.case import Case
from repromatrix.model.cell import Cell, Pins
from repromatrix.model.errors import HostError, InputError
from repromatrix.runner.attempt import Stage, plain_command
from repromatrix.runner.run import Run

_ANY_SHELL = ["/bin/sh", "-c", 'exec "$(command -v bash || echo sh)"']
# Through a shell, which looks on the cell's PATH and reports a program that is not there.
_PROGRAM = ["/bin/sh", "-c", 'exec "$@"', "sh"]


def only_cell(run: Run, case: Case) -> Cell:
    cells = [cell for cell in run.plan.sources if case.runs_on(cell.device)]
    if not cells:
        reasons = [*run.plan.problems, *(f"{n}: {why}." for n, why in run.plan.left_out.items())]
        raise InputError(next(iter(reasons), f"{case.id} needs a {case.device} cell. Use --cuda."))
    if len(cells) > 1:
        ids = ", ".join(cell.id for cell in cells[:12])
        raise InputError(f"A shell is in one cell. Choose one with --cell: {ids}.")
    return cells[0]


@contextmanager
def prepared_shell(
    run: Run, cell: Cell, case: Case, vary: Pins, argv: list[str]
) -> Iterator[Callable[[], int]]:
    """Installs what the cell needs, and gives a function that enters it."""
    source = run.plan.source(cell, case)
    try:
        gpus = run.gpus.usable(cell)
        source.backend.prepare()
        resolution = solution_for(source, case.requirements(vary))
        with source.lease():
            stage = Stage(
                source.backend,
                source.environment(resolution),
                run.options.allowance.limits_for(case),
                gpus if case.traits.distributed else gpus[:1],
                run.supply.mirrors if case.network else None,
            )
            command = plain_command(stage, case.source)
            prompt = f"({cell.id}) \\W $ "
            env = {**command.env, "TERM": os.environ.get("TERM", "dumb"), "PROMPT": prompt}
            files = {**command.files, "home/.bashrc": b'PS1="$PROMPT"\n'}
            program = [*_PROGRAM, *argv] if argv else _ANY_SHELL
            yield partial(
                source.backend.interact, replace(command, argv=program, env=env, files=files)
            )
    except Unavailable as failure:
        raise HostError(f"Cannot enter {cell.id}: {failure}.") from None

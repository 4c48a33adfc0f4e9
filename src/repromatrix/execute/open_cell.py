"""Sets a cell up for a command that runs scripts by itself, and not as the executor's jobs."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from repromatrix.environments.environment import Unavailable, resolve_or_raise
from repromatrix.execute.attempt import ScriptSetup
from repromatrix.execute.machine import Machine
from repromatrix.execute.smoke_test import SmokeTester
from repromatrix.model.case import Case
from repromatrix.model.cell import Cell, Pins
from repromatrix.model.errors import HostError
from repromatrix.model.records import Limits


@dataclass(frozen=True)
class OpenCell:
    # It has none of the case's inputs yet, such as its files and arguments.
    setup: ScriptSetup
    packages: Pins
    tester: SmokeTester


@contextmanager
def open_cell(
    machine: Machine,
    cell: Cell,
    case: Case,
    limits: Limits,
    vary: Pins = (),
    builds_to_keep: int = 0,
) -> Iterator[OpenCell]:
    """Installs what the case needs, and keeps that from eviction while the block lasts."""
    source = machine.source(cell, case.nvcc)
    machine.progress.note(machine.backends.safety_note(source.backend))
    try:
        gpus = machine.gpus.usable(cell)
        source.backend.prepare()
        resolution = resolve_or_raise(source, case.requirements(vary), case.tools)
        with source.lease(builds_to_keep):
            tester = SmokeTester(source, cell, machine.gpus)
            # It leaves the bytecode of torch, which the environment below is copied with.
            tester.smoke_test()
            setup = ScriptSetup(
                source.backend,
                source.environment(resolution),
                limits,
                gpus if case.is_distributed else gpus[:1],
                machine.mirrors if case.network else None,
            )
            yield OpenCell(setup, resolution.packages, tester)
    except Unavailable as failure:
        raise HostError(f"Cannot run on {cell.id}: {failure}.") from None

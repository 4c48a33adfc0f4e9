"""Runs each planned cell in turn, settling changes while both sides are still installed."""

import itertools

from repromatrix.runner.execution import Execution
from repromatrix.runner.narrowing import narrow_changes
from repromatrix.runner.stages import find_stages


def sweep(execution: Execution) -> None:
    run, bench = execution.run, execution.bench
    jobs = run.jobs() if run.options.measure else {}
    owed = {cell: [job for job in jobs[cell] if run.forecast(job)[0] == "run"] for cell in jobs}
    main = run.backends.main
    # Without the main image no cell can run, so that stops the run with one message.
    if any(run.source(job).backend is main for part in owed.values() for job in part):
        main.prepare()
    run.store_plan(tuple(run.plan.sources))

    for torch, cells in itertools.groupby(jobs, lambda cell: cell.torch):
        attempts_before = bench.attempts
        for cell in cells:
            del owed[cell]
            execution.measure(jobs[cell], upcoming=next(filter(None, owed.values()), ()))
        if bench.attempts > attempts_before:
            _settle(execution, up_to=torch)
    _settle(execution, up_to=None)
    if run.options.stage:
        find_stages(execution)


def _settle(execution: Execution, up_to: str | None) -> None:
    """Narrowing comes first, since it moves the sides. Confirming can then undo a side."""
    is_exact = execution.run.options.exact and execution.run.installs_torch
    if is_exact:
        narrow_changes(execution, up_to)
    while execution.confirm(up_to) and is_exact and narrow_changes(execution, up_to):
        pass

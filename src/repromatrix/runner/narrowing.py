"""Narrows the changes of every selected case, sharing each install among them."""

from collections import defaultdict
from contextlib import suppress

from repromatrix.matrix.catalog import Impossible
from repromatrix.model.case import Case
from repromatrix.model.cell import Cell, Channel, torch_order
from repromatrix.model.verdict import History
from repromatrix.runner.execution import Execution
from repromatrix.runner.line import Line
from repromatrix.runner.work import Job
from repromatrix.schedule.search import next_to_narrow


def narrow_changes(execution: Execution, up_to: str | None) -> bool:
    """Those on the plan's Pythons and devices. Returns whether it measured anything."""
    run, visited_at_first = execution.run, len(execution.visited)
    planned = {(run.platform, cell.python, cell.device) for cell in run.plan.sources}
    while not run.catalog.outage:
        wanted: dict[Cell, list[Job]] = defaultdict(list)
        for verdict in run.project.verdicts():
            for history in verdict.histories:
                is_planned = (history.platform, history.python, history.device) in planned
                if is_planned and (job := _next_job(execution, verdict.case, history, up_to)):
                    wanted[job.trial.cell].append(job)
        if not wanted:
            break
        # One cell at a time, since its results may spare the next an install.
        execution.measure(max(wanted.values(), key=len))
    run.store_plan()
    return len(execution.visited) > visited_at_first


def _next_job(execution: Execution, case: Case, history: History, up_to: str | None) -> Job | None:
    catalog = execution.run.catalog
    for change in history.changes:
        if up_to and torch_order(change.after.torch) > torch_order(up_to):
            continue
        cells = (change.after.trial.cell, change.before.trial.cell)
        fallback = ["default"] * (history.device == "cuda")
        builds = (*(cell.cuda for cell in cells), *fallback)
        line = Line(execution, case, history.python, builds, history.vary)
        if any(cell.channel is Channel.NIGHTLY for cell in cells):
            with suppress(Impossible):
                catalog.prereleases(Channel.NIGHTLY, history.python, builds[0])
        high, low = (torch_order(cell.torch) for cell in cells)
        inside = [v for v in catalog.releases() if low < torch_order(v) < high and line.cell(v)]
        versions = [change.before.torch, *inside, change.after.torch]
        line.hold_sides(history)
        if version := next_to_narrow(versions, line.known(history), line.at_hand(inside)):
            return line.job(version)
    return None

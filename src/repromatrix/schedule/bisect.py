"""Bisecting: dates one case's changes within a range of versions, with few installs."""

from dataclasses import dataclass

from repromatrix.schedule.axis import TorchAxis, installed_versions
from repromatrix.schedule.job import Job
from repromatrix.schedule.search import next_to_bisect
from repromatrix.schedule.state import RunState


@dataclass(frozen=True)
class Bisection:
    axis: TorchAxis
    # Every version of the range, oldest first, whether or not the case can run on it.
    versions: list[str]
    # To be tried whatever the search says.
    named: list[str]


def bisect(state: RunState, bisection: Bisection) -> list[Job]:
    """One job at most, since its outcome decides which version is next."""
    axis = bisection.axis
    cells = axis.cells(state, bisection.versions)
    outcomes = axis.outcomes(state, with_stored=not state.plan.options.rerun)
    for version, cell in axis.cells(state, bisection.named).items():
        if version not in outcomes:
            return [axis.job(state, cell)]

    versions = [one for one in bisection.versions if one in cells or one in outcomes]
    # With no symptom there is nothing to look for, but the ends may suggest one.
    if not state.results.criterion(axis.case).is_known:
        versions = versions[:1] + versions[-1:]
    installed = installed_versions(state, cells)
    if versions and (chosen := next_to_bisect(versions, outcomes, installed)):
        return [axis.job(state, cells[chosen])]

    # A stored side may come from another machine, or from before a library's release.
    timeline, visited = axis.timeline(state), axis.outcomes(state, with_stored=False)
    for change in timeline.changes if timeline else ():
        for side in (change.before.torch, change.after.torch):
            if side in cells and side not in visited:
                return [axis.job(state, cells[side])]
    return []

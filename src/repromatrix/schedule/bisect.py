"""Bisecting: dates one case's changes within a range of versions, with few installs."""

import math
from dataclasses import dataclass, replace

from repromatrix.model.cell import Cell
from repromatrix.schedule.job import Job
from repromatrix.schedule.search import Known, next_to_bisect
from repromatrix.schedule.state import RunState
from repromatrix.schedule.target import SearchTarget, installed_versions

# Two more attempts on each side of one change.
_USUAL_CONFIRMATIONS = 4


@dataclass(frozen=True)
class Bisection:
    target: SearchTarget
    # Every version of the range, oldest first, whether or not the case can run on it.
    versions: list[str]
    # To be tried whatever the search says.
    named: list[str]


def bisect(state: RunState, bisection: Bisection) -> list[Job]:
    """One job at most, since its outcome decides which version is next."""
    target = bisection.target
    outcomes = target.outcomes(state, with_stored=not state.plan.options.rerun)
    cell = _next_cell(state, bisection, outcomes)
    if cell is None:
        return []
    # The two ends, then one version for each halving.
    steps = 2 + math.ceil(math.log2(len(bisection.versions)))
    following = max(0, steps - len(outcomes) - 1) + _USUAL_CONFIRMATIONS
    return [replace(target.job(state, cell), likely_to_follow=following)]


def _next_cell(state: RunState, bisection: Bisection, outcomes: Known) -> Cell | None:
    target = bisection.target
    for version, cell in target.cells(state, bisection.named).items():
        if version not in outcomes:
            return cell

    cells = target.cells(state, bisection.versions)
    versions = [one for one in bisection.versions if one in cells or one in outcomes]
    # With no symptom there is nothing to look for, but the ends may suggest one.
    if not state.results.criterion(target.case).is_known:
        versions = versions[:1] + versions[-1:]
    installed, timeline = installed_versions(state, cells), target.timeline(state)
    gaps = timeline.gaps if timeline else []
    if versions and (chosen := next_to_bisect(versions, outcomes, gaps, installed)):
        return cells[chosen]

    # A stored side may come from another machine, or from before a library's release.
    visited = target.outcomes(state, with_stored=False)
    for change in timeline.changes if timeline else ():
        for side in (change.before.torch, change.after.torch):
            if side in cells and side not in visited:
                return cells[side]
    return None

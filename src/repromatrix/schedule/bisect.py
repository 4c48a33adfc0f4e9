"""Bisecting: dates one case's changes within a range of versions, with few installs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from repromatrix.model.axis import LibraryAxis
from repromatrix.model.cell import Trial
from repromatrix.model.verdict import SHOWS_BUG
from repromatrix.schedule.estimate import ATTEMPTS_TO_CONFIRM
from repromatrix.schedule.job import Job
from repromatrix.schedule.search import Known, next_sample, next_to_bisect
from repromatrix.schedule.state import RunState
from repromatrix.schedule.target import SearchTarget, installed_versions


@dataclass(frozen=True)
class Bisection:
    target: SearchTarget
    # Every version of the range, oldest first, whether or not the case can run on it.
    versions: Sequence[str]
    # These versions are tried whatever the search finds.
    named: list[str]


def bisect(state: RunState, bisection: Bisection) -> list[Job]:
    """Returns one job at most, since its outcome decides which version is next."""
    target = bisection.target
    outcomes = target.outcomes(state, with_stored=not state.plan.options.rerun)
    trial = _next_trial(state, bisection, outcomes)
    if trial is None:
        return []
    # The two ends, then one version for each halving.
    steps = 2 + math.ceil(math.log2(len(bisection.versions)))
    following = max(0, steps - len(outcomes) - 1) + ATTEMPTS_TO_CONFIRM
    return [replace(target.job(state, trial), likely_to_follow=following)]


def _next_trial(state: RunState, bisection: Bisection, outcomes: Known) -> Trial | None:
    target, case = bisection.target, bisection.target.case
    for version, trial in target.trials(state, bisection.named).items():
        if version not in outcomes:
            return trial

    trials = target.trials(state, bisection.versions)
    versions = [one for one in bisection.versions if one in trials or one in outcomes]
    # With no symptom there is nothing to look for, but the ends may suggest one.
    has_symptom = state.results.criterion(case).is_known
    candidates = versions if has_symptom else versions[:1] + versions[-1:]
    installed, timeline = installed_versions(state, trials), target.timeline(state)
    gaps = timeline.gaps if timeline else []
    if versions and (chosen := next_to_bisect(candidates, outcomes, gaps, installed)):
        return trials[chosen]

    # An old library often fails for a reason of its own. Such a failure may be taken for the
    # symptom only if the newer versions show no other.
    is_guessing = isinstance(target.axis, LibraryAxis) and not case.symptoms
    is_newest_affected = outcomes.get(bisection.versions[-1]) in SHOWS_BUG
    if is_guessing and not is_newest_affected and (chosen := next_sample(versions, outcomes)):
        return trials[chosen]

    # A stored side may come from another machine, or from before a library's release.
    visited = target.outcomes(state, with_stored=False)
    for change in timeline.changes if timeline else ():
        for side in change.sides:
            if side.version in trials and side.version not in visited:
                return trials[side.version]
    return None

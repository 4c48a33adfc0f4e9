"""Bisecting along a library: which of its versions to try next, and which to repeat."""

import itertools
import math
from collections.abc import Mapping, Sequence

from repromatrix.analysis.along import LibraryAxis, library_timeline
from repromatrix.analysis.needs import Need
from repromatrix.model.case import Case
from repromatrix.model.verdict import ABOUT_THE_BUG, SHOWS_BUG, Outcome
from repromatrix.schedule.confirm import missing_jobs
from repromatrix.schedule.job import Job
from repromatrix.schedule.search import middle
from repromatrix.schedule.state import RunState

# How many versions are sampled in search of a change that the two ends do not show.
SAMPLES = 16


def next_along(versions: Sequence[str], known: Mapping[str, Outcome]) -> str | None:
    """`known` has the outcome of each version that was tried, conclusive or not."""
    for end in (versions[-1], versions[0]):
        if end not in known:
            return end
    conclusive = [n for n, version in enumerate(versions) if known.get(version) in ABOUT_THE_BUG]
    gaps = [
        versions[before + 1 : after]
        for before, after in itertools.pairwise(conclusive)
        if (known[versions[before]] in SHOWS_BUG) != (known[versions[after]] in SHOWS_BUG)
    ]
    if gaps:
        return next(filter(None, (middle(gap, known, installed=()) for gap in gaps)), None)
    return middle(versions[:: math.ceil(len(versions) / SAMPLES)], known, installed=())


def confirm_along(state: RunState, case: Case, axis: LibraryAxis) -> list[Job]:
    under_way = {job.trial for job in state.pending}
    needs = {
        side.trial: Need(side.trial, side.platform, change.needed, (), axis.cell.torch)
        for change in library_timeline(state.results.verdict(case), axis).changes
        for side in change.sides
        if side.trial not in under_way
    }
    return [job for need in needs.values() for job in missing_jobs(state, need)]

"""One case along a library's releases or commits, with torch held."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from repromatrix.analysis.changes import Change, ChangeFinder
from repromatrix.analysis.contrasts import other_differences
from repromatrix.analysis.releases import KnownReleases
from repromatrix.analysis.status import status_of
from repromatrix.analysis.verdict import Verdict
from repromatrix.model.cell import Cell, Pins, Trial
from repromatrix.model.verdict import Measurement, Result, Status

# Whether the torch that is held is a release says nothing of the library.
_RELEASED = {
    Status.FIXED_IN_PRERELEASE: Status.FIXED,
    Status.REGRESSED_IN_PRERELEASE: Status.REGRESSED,
}


@dataclass(frozen=True)
class LibraryAxis:
    """A library's versions, and all that is held while a search moves along them."""

    name: str
    # Releases or commits, oldest first.
    versions: Sequence[str]
    cell: Cell
    platform: str
    # The versions of the case's other `vary` libraries.
    held: Pins = ()

    def trial(self, case_id: str, version: str) -> Trial:
        return Trial(case_id, self.cell, tuple(sorted((*self.held, (self.name, version)))))

    def version_of(self, measurement: Measurement) -> str:
        return dict(measurement.trial.vary)[self.name]


@dataclass(frozen=True)
class LibraryTimeline:
    axis: LibraryAxis
    # For each version that was tried, oldest first.
    results: Mapping[str, Result]
    changes: list[Change]
    status: Status

    @property
    def is_in_doubt(self) -> bool:
        return bool(self.changes) and not self.changes[-1].firm


def library_timeline(verdict: Verdict, axis: LibraryAxis) -> LibraryTimeline:
    """Each `vary` version has a timeline along torch. This cuts across them at one torch."""
    by_trial = {
        result.trial: (result, timeline)
        for timeline in verdict.timelines
        if timeline.platform == axis.platform
        for result in timeline.results
    }
    results, steps = {}, []
    for version in axis.versions:
        if found := by_trial.get(axis.trial(verdict.case.id, version)):
            results[version], timeline = found
            steps += [step for step in timeline.steps if step.version == axis.cell.torch]
    stretches = ChangeFinder(verdict.case, KnownReleases(), verdict.confirmations).stretches(steps)
    changes = [_on_axis(one.start, verdict, axis) for one in stretches if one.start]
    status, _ = status_of(stretches, [], None)
    return LibraryTimeline(axis, results, changes, _RELEASED.get(status, status))


def _on_axis(change: Change, verdict: Verdict, axis: LibraryAxis) -> Change:
    before, after = (axis.versions.index(axis.version_of(side)) for side in change.sides)
    differences = other_differences(verdict.case, axis.name, *change.sides)
    return replace(change, exact=after == before + 1, differences=differences)

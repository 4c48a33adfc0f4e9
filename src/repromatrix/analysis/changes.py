"""Finds where the outcome changes along a line of versions, and the best evidence for it."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from packaging.version import Version

from repromatrix.analysis.doubts import Comparison, differences, weakness
from repromatrix.analysis.releases import KnownReleases
from repromatrix.model.case import Case
from repromatrix.model.cell import is_on_main, minor_of, torch_order
from repromatrix.model.verdict import Measurement, Outcome


@dataclass(frozen=True)
class Change(Comparison):
    kind: Literal["fixed", "regressed", "newly-flaky"]
    exact: bool

    def lies_between(self, one: str, other: str) -> bool:
        """Whether any part of it does, whichever of the two versions is the older."""
        low, high = sorted((torch_order(one), torch_order(other)))
        return torch_order(self.before.torch) < high and low < torch_order(self.after.torch)

    def encloses(self, version: str) -> bool:
        """Whether this version lies between its sides, so that it may be on either."""
        is_on_its_line = any(is_on_main(side.torch) == is_on_main(version) for side in self.sides)
        return is_on_its_line and self.lies_between(version, version)


@dataclass(frozen=True)
class Step:
    """A version on which the bug reproduces, is flaky or passes."""

    version: str
    outcome: Outcome
    # Those that have this outcome, on any build and machine.
    measurements: tuple[Measurement, ...]
    # False for a pass on only such builds and machines as have never had the bug.
    counts: bool

    @property
    def is_affected(self) -> bool:
        return self.outcome is not Outcome.PASSES

    @property
    def order(self) -> Version:
        return torch_order(self.version)


@dataclass(frozen=True)
class Stretch:
    """Neighbouring versions that all have the bug, or that all pass."""

    steps: tuple[Step, ...]
    # The change that it starts with. There is none after versions that were only flaky.
    start: Change | None

    @property
    def is_affected(self) -> bool:
        return self.steps[0].is_affected

    @property
    def newest(self) -> Step:
        return self.steps[-1]


@dataclass(frozen=True)
class ChangeFinder:
    case: Case
    releases: KnownReleases
    # How many agreeing attempts confirm one side of a change.
    needed: int

    def stretches(self, line: Sequence[Step]) -> list[Stretch]:
        stretches: list[Stretch] = []
        for _, group in itertools.groupby(line, lambda step: step.is_affected):
            steps = tuple(group)
            start = self.between(stretches[-1].steps, steps) if stretches else None
            stretches.append(Stretch(steps, start))
        return stretches

    def across_lines(self, releases: list[Stretch], main: list[Stretch]) -> Change | None:
        """How main differs from the newest release, if no change on main says so already."""
        if not (releases and main) or releases[-1].is_affected == main[-1].is_affected:
            return None
        release, nightly = releases[-1], main[-1]
        newest_minor = minor_of(release.newest.version)
        if minor_of(nightly.newest.version) < newest_minor:
            # A later minor was cut from main after that nightly, so its pass shows a fix.
            if any(stretch.is_affected for stretch in releases):
                return None
            cut_after = minor_of(nightly.newest.version)
            later = [step for step in release.steps if minor_of(step.version) > cut_after]
            return self.between(nightly.steps, later)
        if is_in_minor(nightly.start, newest_minor):
            return None
        # The release may have got its fix by a cherry-pick, in which case main never passed.
        if nightly.is_affected and is_in_minor(release.start, newest_minor):
            return None
        older = [step for step in release.steps if step.order < nightly.newest.order]
        newer = [step for step in nightly.steps if older and step.order > older[-1].order]
        return self.between(older, newer)

    def between(self, earlier: Sequence[Step], later: Sequence[Step]) -> Change | None:
        """The surest change from one stretch to the next. Its two sides are on one Python."""
        pythons = {m.trial.cell.python for step in earlier for m in step.measurements}
        changes = [
            self._change(before, after)
            for python in sorted(pythons)
            for before in _nearest(reversed(earlier), python)
            for after in _nearest(later, python)
            # Passes after a bug that only came and went may be luck, and are no fix.
            if before.outcome is not Outcome.FLAKY
        ]
        return min(changes, key=lambda c: (not c.firm, not c.exact, weakness(c)), default=None)

    def _change(self, before: Measurement, after: Measurement) -> Change:
        kind: Literal["fixed", "regressed", "newly-flaky"] = "regressed"
        if after.outcome is not Outcome.REPRODUCES:
            kind = "fixed" if after.outcome is Outcome.PASSES else "newly-flaky"
        exact = self.releases.are_adjacent(before.torch, after.torch)
        return Change(
            before, after, differences(self.case, before, after), self.needed, kind, exact
        )


def is_in_minor(change: Change | None, minor: tuple[int, int]) -> bool:
    """Whether it arrived in this minor or a later one."""
    return change is not None and minor_of(change.after.torch) >= minor


def _nearest(steps: Iterable[Step], python: str) -> list[Measurement]:
    """Those of the first step that is solid. Flaky ones and passes that do not count come last."""
    for step in sorted(steps, key=lambda step: step.outcome is Outcome.FLAKY or not step.counts):
        if found := [one for one in step.measurements if one.trial.cell.python == python]:
            return found
    return []

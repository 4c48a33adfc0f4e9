"""Lines results up along torch versions, and finds where the outcome changes."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

from repromatrix.model.case import Case, package_name
from repromatrix.model.cell import Channel, Pins, channel_of, torch_order
from repromatrix.model.verdict import (
    ABOUT_THE_BUG,
    CONCLUSIVE,
    SHOWS_BUG,
    Change,
    Difference,
    History,
    Outcome,
    Result,
    Status,
)

CONFIRMATIONS = 3
# A bug that shows 30% of the time passes 3 attempts in a row 34% of the time, and 20 under 0.1%.
FLAKY_CONFIRMATIONS = 20


@dataclass(frozen=True)
class KnownReleases:
    """The list of torch versions that each plan saw."""

    listings: tuple[frozenset[str], ...]

    @cached_property
    def versions(self) -> frozenset[str]:
        return frozenset().union(*self.listings)

    @cached_property
    def are_adjacent(self) -> Callable[[str, str], bool]:
        """Cached, since many cases change between the same two versions."""
        return cache(self._are_adjacent)

    def _are_adjacent(self, before: str, after: str) -> bool:
        has_nightly = Channel.NIGHTLY in (channel_of(before), channel_of(after))
        if has_nightly and channel_of(before) is not channel_of(after):
            return False
        # Only a list that holds both sides can tell that nothing lies between them.
        sides = {side for side in (before, after) if channel_of(side) is not Channel.RC}
        if not any(sides <= listing for listing in self.listings):
            return False
        return not any(
            torch_order(before) < torch_order(version) < torch_order(after)
            for version in self.versions
            if has_nightly or channel_of(version) is Channel.STABLE
        )


def confirmations_for(case: Case, results: Iterable[Result]) -> int:
    may_hang = any(symptom.hang for symptom in case.symptoms)
    is_flaky = any(
        result.outcome is Outcome.FLAKY or (may_hang and _may_have_hung(result))
        for result in results
    )
    return FLAKY_CONFIRMATIONS if is_flaky else CONFIRMATIONS


def _may_have_hung(result: Result) -> bool:
    """It timed out, and then passed in so little time that load can hardly have been the cause."""
    return result.outcome is Outcome.PASSES and any(
        one.limits.isolated_retry and one.ending.seconds < one.limits.base_seconds / 2
        for one in result.attempts
    )


def histories_of(case: Case, results: Sequence[Result], releases: KnownReleases) -> list[History]:
    lines: dict[tuple[str, str, str, Pins], list[Result]] = defaultdict(list)
    for result in results:
        cell = result.trial.cell
        if case.runs_on(cell.device):
            lines[result.platform, cell.device, cell.python, result.trial.vary].append(result)

    needed = confirmations_for(case, results)
    histories = []
    for key, line in lines.items():
        ordered = sorted(line, key=lambda result: result.trial.cell.order)
        versions = [list(group) for _, group in itertools.groupby(ordered, lambda r: r.torch)]
        points = [_decisive(builds) for builds in versions]
        spared = _spared_builds(line)
        datable = _in_known_order([r for r in ordered if r.trial.cell.cuda not in spared])
        telling = [_decisive(builds) for builds in datable]
        conclusive = [builds for builds in telling if builds[0].outcome in CONCLUSIVE]
        changes = [
            _change(case, before, after, releases, needed)
            for before, after in itertools.pairwise(conclusive)
            if before[0].outcome is not after[0].outcome
        ]
        status = _status([builds[0] for builds in telling], changes)
        histories.append(History(*key, status, tuple(b[0] for b in points), tuple(changes)))
    return histories


def _in_known_order(ordered: list[Result]) -> list[list[Result]]:
    """By version. A commit hash tells no age, so source builds join their release's nightlies."""
    steps = _steps(tuple([result.torch for result in ordered]))
    return [ordered[step] for step in steps]


# Most cases were measured on the same versions.
@lru_cache(maxsize=256)
def _steps(labels: tuple[str, ...]) -> list[slice]:
    unordered = {version.base_version for version in map(torch_order, labels) if version.local}

    def step(label: str) -> str:
        version = torch_order(label)
        is_before_candidates = channel_of(label) is Channel.NIGHTLY
        if is_before_candidates and version.base_version in unordered:
            return f"before {version.base_version}"
        return version.public

    sizes = (len(list(group)) for _, group in itertools.groupby(labels, step))
    return [slice(*ends) for ends in itertools.pairwise(itertools.accumulate(sizes, initial=0))]


def _spared_builds(line: list[Result]) -> set[str]:
    """CUDA builds that never had the bug, even where another did. Their passes date nothing."""
    broken = [result for result in line if result.outcome in SHOWS_BUG]
    versions = {result.torch for result in broken}
    passing = [r for r in line if r.outcome is Outcome.PASSES and r.torch in versions]
    return {r.trial.cell.cuda for r in passing} - {r.trial.cell.cuda for r in broken}


def _decisive(builds: list[Result]) -> list[Result]:
    """Of one version's CUDA builds, those that speak for it. It has the bug if any of them has."""
    if len(builds) == 1:
        return builds
    order = [
        Outcome.REPRODUCES,
        Outcome.FLAKY,
        Outcome.PASSES,
        Outcome.FAILS_DIFFERENTLY,
        Outcome.UNSUPPORTED,
        Outcome.ERROR,
        Outcome.NOT_RUN,
    ]
    outcome = min((result.outcome for result in builds), key=order.index)
    return [result for result in builds if result.outcome is outcome]


def _change(
    case: Case, earlier: list[Result], later: list[Result], releases: KnownReleases, needed: int
) -> Change:
    before, after = min(
        itertools.product(earlier, later), key=lambda pair: len(_differences(case, *pair))
    )
    return Change(
        kind="fixed" if after.outcome is Outcome.PASSES else "regressed",
        before=before,
        after=after,
        exact=releases.are_adjacent(before.torch, after.torch),
        confirmed=min(before.agreeing, after.agreeing) >= needed,
        differences=_differences(case, before, after),
    )


def _differences(case: Case, before: Result, after: Result) -> tuple[Difference, ...]:
    # NumPy is always there, so a script need not declare it.
    undeclared = ["numpy"] * case.traits.imports_numpy
    # A side may have run with a package that the case no longer asks for.
    asked = [text for side in (before, after) for text in side.attempts[-1].requirements]
    declared = map(package_name, [*case.requirements(before.trial.vary), *asked])
    libraries = sorted({*declared, *undeclared})

    def conditions(result: Result) -> list[tuple[str, str]]:
        assert result.evidence, "a conclusive result has an attempt behind it"
        conditions = result.evidence.conditions
        packages = dict(conditions.packages)
        return [
            *((name, packages.get(name, "absent")) for name in libraries),
            ("cuda", result.trial.cell.cuda),
            ("gpu", conditions.host.gpu),
            ("driver", result.evidence.driver),
            ("cpu", conditions.host.cpu),
            ("backend", conditions.host.backend),
            ("image", conditions.host.image),
            ("torch source", conditions.build.source),
        ]

    # torch pins its Triton, so a new one is torch's doing.
    return tuple(
        Difference(name, old or "none", new or "none", name in libraries and name != "triton")
        for (name, old), (_, new) in zip(conditions(before), conditions(after), strict=True)
        if old != new
    )


def _status(points: Sequence[Result], changes: list[Change]) -> Status:
    telling = [point for point in points if point.outcome in ABOUT_THE_BUG]
    if not telling:
        return Status.INCONCLUSIVE
    newest = telling[-1].outcome
    if newest is Outcome.FLAKY:
        return Status.FLAKY
    if not changes:
        if newest is Outcome.REPRODUCES:
            return Status.OPEN
        was_seen = any(point.outcome is Outcome.FLAKY for point in telling)
        return Status.FLAKY if was_seen else Status.NOT_REPRODUCED

    since = [p for p in telling if torch_order(p.torch) >= torch_order(changes[-1].after.torch)]
    is_released = any(p.outcome is newest and p.trial.cell.channel is Channel.STABLE for p in since)
    if newest is Outcome.REPRODUCES:
        return Status.REGRESSED if is_released else Status.REGRESSED_IN_PRERELEASE
    # The bug showed after its supposed fix, so these passes may be luck.
    if any(point.outcome is Outcome.FLAKY for point in since):
        return Status.FLAKY
    return Status.FIXED if is_released else Status.FIXED_IN_PRERELEASE

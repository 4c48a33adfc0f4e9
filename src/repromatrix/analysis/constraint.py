"""A torch requirement that keeps clear of some bugs."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from packaging.version import Version

from repromatrix.analysis.contrasts import PYTHON
from repromatrix.analysis.doubts import ABSENT
from repromatrix.analysis.timeline import State, Timeline, nearest
from repromatrix.analysis.verdict import Verdict
from repromatrix.model.axis import TORCH_AXIS
from repromatrix.model.cell import describe_pins
from repromatrix.model.companions import BUILT_WITH_TORCH
from repromatrix.model.verdict import Outcome, Status
from repromatrix.model.version import AxisVersion, TorchVersion


class NotAvoided(Enum):
    NEVER_REPRODUCED = auto()
    FLAKY = auto()
    IN_DOUBT = auto()
    NO_CLEAR_RELEASE = auto()
    CLASHES = auto()


@dataclass(frozen=True)
class Constraint:
    # A requirement on each line. There is more than one only if the bugs are on different Pythons.
    # None if no release avoids the bugs together, or none of them can be avoided.
    specifier: str | None
    not_avoided: dict[str, NotAvoided]
    avoided: list[str] = field(default_factory=list)
    # Releases that it admits, though some avoided bug was not measured on them.
    untested: list[TorchVersion] = field(default_factory=list)
    # The remaining fields are by case. This one has the releases on which it fails another way.
    fails_differently: dict[str, list[str]] = field(default_factory=dict)
    # The Pythons on which the bug has shown, where a marker leaves others out.
    only_on_pythons: dict[str, list[str]] = field(default_factory=dict)
    # Pythons that had the bug, and whose fix is known only from another Python.
    assumed_pythons: dict[str, list[str]] = field(default_factory=dict)


def find_constraint(verdicts: Iterable[Verdict]) -> Constraint:
    """Excludes the releases with these bugs, and the untested ones that border on them."""
    bugs = [one for one in verdicts if one.axis == TORCH_AXIS and not one.case.workaround_for]
    known = {v for one in bugs for v in (*one.releases, *(r.torch for r in one.results))}
    releases = sorted(version for version in known if version.is_release)

    not_avoided, avoidable = {}, []
    for verdict in bugs:
        if reason := _why_not_avoidable(verdict, releases):
            not_avoided[verdict.case.id] = reason
        else:
            avoidable.append(verdict)
    if not (avoidable and _clear_releases(avoidable, releases)):
        clashing = {verdict.case.id: NotAvoided.CLASHES for verdict in avoidable}
        return Constraint(None, not_avoided | clashing)

    by_marker = defaultdict(list)
    for verdict in avoidable:
        by_marker[_marker(verdict)].append(verdict)
    lines = [_requirement(some, releases) + marker for marker, some in sorted(by_marker.items())]
    found = Constraint("\n".join(lines), not_avoided, [verdict.case.id for verdict in avoidable])
    untested = set()
    for some in by_marker.values():
        admitted = _clear_releases(some, releases)
        untested |= {v for v in admitted if not all(one.at(v).is_measured for one in some)}
        for verdict in some:
            _add_notes(found, verdict, releases, admitted)
    found.untested.extend(sorted(untested))
    return found


def requirements_for(verdict: Verdict, constraint: Constraint) -> list[str]:
    """The lines of a requirements file that avoid one bug, with the libraries that matter to it."""
    contrasts = [one for one in verdict.contrasts if one.axis in dict(verdict.case.vary)]
    if not constraint.specifier:
        spared = {one.axis: one.spared for one in contrasts if one.firm and one.is_exclusive}
        # A folder or a git branch is no version to require.
        return ["==".join(pin) for pin in spared.items() if pin not in dict(verdict.case.sources)]
    lines = [constraint.specifier]
    if not _marker(verdict) and any(one.axis == PYTHON for one in verdict.contrasts):
        # No Python is firmly spared, so a marker would be a guess.
        pythons = sorted({p for one in verdict.deciding for p in one.pythons}, key=Version)
        lines[0] += f"  # for Python {' or '.join(pythons)}"
    if contrasts:
        pins = sorted({describe_pins(timeline.vary) for timeline in verdict.deciding})
        lines[0] += f"  # for {' or '.join(pins)}"
    change = verdict.deciding[0].latest_change
    if change and change.after.version.is_release:
        for one in change.differences:
            if one.name in BUILT_WITH_TORCH and ABSENT not in (one.before, one.after):
                bound = f">={one.after}" if change.kind == "fixed" else f"<={one.before}"
                lines.append(one.name + bound.partition("+")[0])
    return lines


def _why_not_avoidable(verdict: Verdict, releases: list[TorchVersion]) -> NotAvoided | None:
    if not verdict.has_bug:
        return NotAvoided.NEVER_REPRODUCED
    if any(timeline.status is Status.FLAKY for timeline in verdict.deciding):
        return NotAvoided.FLAKY
    for timeline in verdict.deciding:
        for change in timeline.changes:
            if not change.firm and not all(side.torch.is_on_main for side in change.sides):
                return NotAvoided.IN_DOUBT
    return None if _clear_releases([verdict], releases) else NotAvoided.NO_CLEAR_RELEASE


def _clear_releases(verdicts: list[Verdict], releases: list[TorchVersion]) -> list[TorchVersion]:
    for timeline in (timeline for verdict in verdicts for timeline in verdict.deciding):
        is_clear = {version: one.state is State.CLEAR for version, one in timeline.on_releases}
        failing = {r.torch for r in timeline.results if r.outcome is Outcome.FAILS_DIFFERENTLY}
        admitted = admitted_releases(releases, is_clear, _next_release_may_have_bug(timeline))
        releases = [release for release in admitted if release not in failing]
    return releases


def admitted_releases(
    releases: list[TorchVersion], is_clear: Mapping[AxisVersion, bool], is_capped: bool
) -> list[TorchVersion]:
    """The releases that are clear, and the unmeasured ones that border only on clear ones.

    If `is_capped`, none that is newer than all the measured ones is admitted.
    """
    measured = sorted(is_clear.items())

    def is_admitted(release: TorchVersion) -> bool:
        before, after = nearest(measured, release)
        if after is None:
            return bool(before) and not is_capped
        return after and before is not False

    return [one for one in releases if (is_clear[one] if one in is_clear else is_admitted(one))]


def _marker(verdict: Verdict) -> str:
    """Excludes only the Pythons known to be spared, since an untested one may have the bug."""
    spared = [
        contrast.spared
        for contrast in verdict.contrasts
        if contrast.axis == PYTHON and contrast.is_exclusive and contrast.firm
    ]
    clauses = [f'python_version != "{python}"' for python in sorted(spared, key=Version)]
    return f"; {' and '.join(clauses)}" if clauses else ""


def _add_notes(
    found: Constraint, verdict: Verdict, releases: list[TorchVersion], admitted: list[TorchVersion]
) -> None:
    name = verdict.case.id
    failing = {r.torch for r in verdict.results if r.outcome is Outcome.FAILS_DIFFERENTLY}
    # A release that has the bug is excluded for that, however it fails on another timeline.
    if noted := [v for v in releases if v in failing and verdict.at(v).state is not State.AFFECTED]:
        found.fails_differently[name] = [*noted]
    if _marker(verdict):
        pythons = {python for timeline in verdict.deciding for python in timeline.pythons}
        found.only_on_pythons[name] = sorted(pythons, key=Version)
    assumed = {
        python
        for timeline in verdict.deciding
        for version in admitted
        for python in verdict.assumed_pythons(timeline, version)
    }
    if assumed:
        found.assumed_pythons[name] = sorted(assumed, key=Version)


def _requirement(verdicts: list[Verdict], releases: list[TorchVersion]) -> str:
    timelines = (timeline for verdict in verdicts for timeline in verdict.deciding)
    is_capped = any(map(_next_release_may_have_bug, timelines))
    return specifier_of(_clear_releases(verdicts, releases), releases, is_capped)


def specifier_of(
    clear: list[TorchVersion],
    releases: list[TorchVersion],
    is_capped: bool,
    has_floor: bool = False,
) -> str:
    """Admits the `clear` releases, and also those beyond the list if there is no cap or floor."""
    first, last = releases.index(clear[0]), releases.index(clear[-1])
    clauses = [f">={clear[0]}"] if first or has_floor else []
    for release in releases[first:last]:
        if release not in clear:
            major, minor = release.minor
            is_whole_minor = all(version.minor != release.minor for version in clear)
            clauses.append(f"!={major}.{minor}.*" if is_whole_minor else f"!={release}")
    if last + 1 < len(releases):
        clauses.append(f"<{releases[last + 1]}")
    elif is_capped:
        clauses.append(f"<={clear[-1]}")
    return "torch" + ",".join(dict.fromkeys(clauses))


def _next_release_may_have_bug(timeline: Timeline) -> bool:
    """Whether a nightly or a candidate has the bug, so that the next release may have it too."""
    return timeline.is_affected_on_main or timeline.status is Status.REGRESSED_IN_PRERELEASE

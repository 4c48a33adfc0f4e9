"""A torch requirement that keeps clear of some bugs."""

from collections.abc import Iterable
from dataclasses import dataclass

from packaging.version import Version

from repromatrix.analysis.moves import has_bug, telling_groups
from repromatrix.model.cell import Channel, channel_of, minor_of, torch_order
from repromatrix.model.verdict import ABOUT_THE_BUG, History, Outcome, Result, Status, Verdict


@dataclass(frozen=True)
class Constraint:
    # None if no release avoids the bugs together, or none of them can be avoided.
    specifier: str | None
    avoided: list[str]
    # Releases that it admits, though some avoided bug was not measured on them.
    untested: list[str]
    # Why, for each case whose bug it may not avoid.
    not_avoided: dict[str, str]


def constraint_for(verdict: Verdict) -> str | None:
    specifier = joint_constraint([verdict]).specifier
    return None if specifier == "torch" else specifier


def joint_constraint(verdicts: Iterable[Verdict]) -> Constraint:
    """It also excludes each untested release that borders on a bug, since that may have it."""
    bugs = [verdict for verdict in verdicts if not verdict.case.workaround_for]
    known = {v for one in bugs for v in (*one.releases, *(r.torch for r in one.results))}
    releases = sorted((v for v in known if channel_of(v) is Channel.STABLE), key=torch_order)
    clear, not_avoided = releases, {}
    lines: list[list[Result]] = []
    for verdict in bugs:
        own = list(map(_telling_points, telling_groups(verdict)))
        spared = {v for v in releases if all(_is_clear(line, torch_order(v)) for line in own)}
        if reason := _doubt(verdict) or (not spared and "no release is known to be free of it"):
            not_avoided[verdict.case.id] = reason
        else:
            clear, lines = [version for version in clear if version in spared], lines + own
    avoided = [verdict.case.id for verdict in bugs if verdict.case.id not in not_avoided]
    if not (clear and avoided):
        reason = "each release that is free of it has another of these bugs"
        return Constraint(None, [], [], not_avoided | dict.fromkeys(avoided, reason))
    is_open_ended = all(line[-1].outcome is Outcome.PASSES for line in lines)
    untested = [v for v in clear if not all(v in (p.torch for p in line) for line in lines)]
    return Constraint(_specifier(releases, clear, is_open_ended), avoided, untested, not_avoided)


def _doubt(verdict: Verdict) -> str | None:
    histories = list(filter(has_bug, verdict.histories))
    if not histories:
        return "it has not reproduced, so there is nothing to go by"
    if any(history.status is Status.FLAKY for history in histories):
        return "it is flaky"
    if not all(any(one.changes for one in group) for group in telling_groups(verdict)):
        return "no release is known to be free of it"
    is_firm = all(change.is_firm for history in histories for change in history.changes)
    if not is_firm or any(result.elsewhere for result in verdict.results):
        return "a change is unconfirmed, or may not be torch's doing"
    return None


def _telling_points(group: list[History]) -> list[Result]:
    points = (
        point for history in group for point in history.points if point.outcome in ABOUT_THE_BUG
    )
    return sorted(points, key=lambda point: torch_order(point.torch))


def _is_clear(points: list[Result], version: Version) -> bool:
    """Whether the nearest results on both sides of it, where it has any, are passes."""
    older = [point for point in points if torch_order(point.torch) <= version]
    newer = [point for point in points if torch_order(point.torch) >= version]
    return all(point.outcome is Outcome.PASSES for point in older[-1:] + newer[:1])


def _specifier(releases: list[str], clear: list[str], is_open_ended: bool) -> str:
    first, last = releases.index(clear[0]), releases.index(clear[-1])
    clauses = [f">={clear[0]}"] if first else []
    for release in releases[first:last]:
        if release not in clear:
            is_whole_minor = minor_of(release) not in map(minor_of, clear)
            clauses.append(
                f"!={release.rpartition('.')[0]}.*" if is_whole_minor else f"!={release}"
            )
    if last + 1 < len(releases):
        clauses.append(f"<{releases[last + 1]}")
    elif not is_open_ended:
        clauses.append(f"<={clear[-1]}")
    return "torch" + ",".join(dict.fromkeys(clauses))

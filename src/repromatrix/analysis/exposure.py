"""Which known bugs one environment has, going by its torch, Python, device and libraries."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum

from repromatrix.analysis.contrasts import PYTHON
from repromatrix.analysis.timeline import State, Timeline
from repromatrix.analysis.verdict import Verdict
from repromatrix.model.case import package_name, unsatisfied
from repromatrix.model.cell import torch_order
from repromatrix.model.verdict import SHOWS_BUG, Outcome


@dataclass(frozen=True)
class Setup:
    """What is None is not known, and rules out no bug."""

    torch: str
    python: str | None = None
    has_cuda: bool | None = None
    packages: Mapping[str, str] | None = None


class Risk(StrEnum):
    AFFECTS = "affects"
    MAY_AFFECT = "may-affect"
    NO_VERDICT = "no-verdict"
    CLEAR = "clear"


@dataclass(frozen=True)
class Exposure:
    verdict: Verdict
    # The same, but decided only by the timelines that speak for this environment.
    here: Verdict
    risk: Risk
    # The Python or libraries on which the bug depends, and that were not measured in this version.
    untested: tuple[tuple[str, str], ...]


def exposures(bugs: Iterable[Verdict], setup: Setup) -> list[Exposure]:
    """Less the bugs that this environment could not have on any torch."""
    return [found for bug in bugs if (found := _exposure(bug, setup))]


def _exposure(verdict: Verdict, setup: Setup) -> Exposure | None:
    case, timelines = verdict.case, list(verdict.deciding)
    if setup.has_cuda is False:
        timelines = [timeline for timeline in timelines if timeline.device == "cpu"]
        has_shown_on_cpu = any(timeline.has_bug for timeline in timelines)
        if (case.device == "cuda" or verdict.has_bug) and not has_shown_on_cpu:
            return None
    if setup.python and not case.accepts_python(setup.python):
        return None

    values = {PYTHON: setup.python} if setup.python else {}
    untested = {}
    if setup.python and setup.packages is not None:
        varied = [name for name, _ in case.vary]
        unmet = unsatisfied((*case.dependencies, *varied), (*setup.packages.items(),), setup.python)
        if any(package_name(one) not in {"numpy", *setup.packages} for one in unmet):
            return None
        untested = {name: setup.packages.get(name, "") for name in map(package_name, unmet)}
        values |= {name: setup.packages.get(package_name(name), "") for name in varied}

    for axis, value in values.items():
        contrasts = [contrast for contrast in verdict.contrasts if contrast.axis == axis]
        if own := [timeline for timeline in timelines if _has_value(timeline, axis, value)]:
            timelines = own
        elif _is_spared(verdict, axis, value, setup.torch):
            return None
        elif contrasts or axis != PYTHON:
            untested[axis] = value
    here = replace(verdict, deciding=tuple(timelines))
    return Exposure(verdict, here, _risk(here, setup.torch, bool(untested)), (*untested.items(),))


def _has_value(timeline: Timeline, axis: str, value: str) -> bool:
    return value in timeline.pythons if axis == PYTHON else (axis, value) in timeline.vary


def _is_spared(verdict: Verdict, axis: str, value: str, torch: str) -> bool:
    """The bug has never shown with this value, and that is firm or was seen on this very torch."""
    own = [timeline for timeline in verdict.timelines if _has_value(timeline, axis, value)]
    passes = any(timeline.at(torch).state is State.CLEAR for timeline in own)
    return any(
        (one.axis, one.spared) == (axis, value) and one.is_exclusive and (one.firm or passes)
        for one in verdict.contrasts
    )


def _risk(verdict: Verdict, torch: str, has_untested: bool) -> Risk:
    state = verdict.at(torch).state
    if state is State.AFFECTED:
        return Risk.MAY_AFFECT if has_untested else Risk.AFFECTS
    if state is State.CLEAR:
        return Risk.CLEAR
    is_near = any(_borders_on_the_bug(timeline, torch) for timeline in verdict.deciding)
    return Risk.MAY_AFFECT if is_near else Risk.NO_VERDICT


def _borders_on_the_bug(timeline: Timeline, torch: str) -> bool:
    """Whether the nearest version that was tried, on either side, has it."""
    if timeline.outcome_on(torch) is Outcome.UNSUPPORTED:
        return False
    tried = [point for point in timeline.points if point.was_tried]
    older = [point for point in tried if torch_order(point.torch) < torch_order(torch)]
    newer = [point for point in tried if torch_order(point.torch) > torch_order(torch)]
    return any(point.outcome in SHOWS_BUG for point in older[-1:] + newer[:1])

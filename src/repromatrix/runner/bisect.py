"""Dates one case's changes within a range of versions, with few installs."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from repromatrix.environments.environment import Unavailable
from repromatrix.matrix.axes import Axes, TorchSelector
from repromatrix.model.case import Case
from repromatrix.model.cell import Channel, channel_of, torch_order
from repromatrix.model.errors import HostError, InputError
from repromatrix.model.verdict import MEASURED, History, Verdict
from repromatrix.runner.choosing import builds_for, expand_one, pythons_for, usual_minors
from repromatrix.runner.execution import Execution
from repromatrix.runner.line import Line
from repromatrix.schedule.search import next_to_bisect


@dataclass(frozen=True)
class Search:
    line: Line
    # Every version of the range, oldest first, whether or not the case can run on it.
    span: list[str]
    # To be tried whatever the search says.
    named: list[str]

    def verdict(self) -> Verdict:
        return self.line.execution.run.project.assessor().verdict(self.line.case)

    def untested(self, verdict: Verdict) -> list[str]:
        history = self.line.history(verdict)
        tested = {point.torch for point in (history.points if history else ()) if point.attempts}
        return [version for version in self.span if version not in tested]


def plan_searches(execution: Execution, case: Case, flags: Axes) -> list[Search]:
    """Raises InputError before anything is installed."""
    run = execution.run
    if len(set(flags.cuda) - {"cpu"}) > 1:
        raise InputError("--cuda: a bisection follows one CUDA build. Name one.")
    minors = usual_minors(run, case)
    selectors = flags.torch or (TorchSelector("range", f">={minors[0]},<={minors[-1]}"),)
    stored = _stored_history(run.project.assessor().verdict(case), run.platform)
    if stored and stored.device == "cuda" and not flags.cuda:
        flags = Axes(flags.torch, flags.python, ("default",))
    stable = [one for one in selectors if one.kind in ("minor", "range", "latest")]
    votes = [version for one in stable for version in run.catalog.select(one)]
    votes += [one.text for one in selectors if one.kind == "exact"]
    best = stored.python if stored else pythons_for(case, votes or minors[-1:])[0]
    pythons = [python.replace("auto", best) for python in flags.python or ["auto"]]
    return [
        _search(Line(execution, case, python, (build,), vary), selectors)
        for python in pythons
        for build in builds_for(case, flags)
        for vary in case.combinations()
    ]


def _stored_history(verdict: Verdict, platform: str) -> History | None:
    for history in verdict.histories:
        if history.platform == platform and any(p.outcome in MEASURED for p in history.points):
            return history
    return None


def _search(line: Line, selectors: tuple[TorchSelector, ...]) -> Search:
    run, case = line.execution.run, line.case
    known = line.known(line.history(run.project.assessor().verdict(case)))
    groups = [list(_versions_of(line, selector, set(known))) for selector in selectors]
    for earlier, later in itertools.pairwise(groups):
        if torch_order(earlier[0]) > torch_order(later[-1]):
            raise InputError(
                f"--torch: the range is reversed. Write the older first: {later[-1]},{earlier[0]}."
            )
    ends = sorted({v for group in groups for v in (group[0], group[-1])}, key=torch_order)
    if len(ends) < 2:
        raise InputError(f"--torch: only {ends[0]} is in the range. Write two ends, as 2.7,latest.")
    has_nightly = Channel.NIGHTLY in map(channel_of, ends)
    inside = [
        version
        for version in run.catalog.releases()
        if torch_order(ends[0]) < torch_order(version) < torch_order(ends[-1])
        and (has_nightly or channel_of(version) is Channel.STABLE)
    ]
    reported = [case.reported] if case.reported in run.catalog.releases() else []
    span = sorted({*ends, *inside}, key=torch_order)
    named = [v for v in [*reported * (not case.symptoms), *ends[1:-1]] if line.cell(v)]
    try:
        for cell in filter(None, map(line.cell, span[-1:])):
            run.gpus.usable(cell)
    except Unavailable as failure:
        raise HostError(f"Cannot bisect {case.id} on CUDA: {failure}.") from None
    return Search(line, span, named)


def _versions_of(line: Line, selector: TorchSelector, stored: set[str]) -> Iterator[str]:
    expansion = expand_one(line.execution.run, selector, (line.python,), line.builds)
    yield from (offer.cell.torch for offer in expansion.offers)
    if not expansion.offers and selector.text in stored:
        yield selector.text
    elif not expansion.offers:
        name, reason = next(iter(expansion.left_out.items()))
        raise InputError(f"--torch {selector.text}: {name}: {reason}. Choose another end.")


def bisect(search: Search) -> None:
    line, execution = search.line, search.line.execution
    run = execution.run
    run.store_plan()
    runnable = [version for version in search.span if line.cell(version)]
    while True:
        history = line.history(search.verdict())
        known = line.known(history, stored=not run.options.rerun)
        versions = [v for v in search.span if v in runnable or v in known]
        if history:
            line.hold_sides(history)
        version = next((one for one in search.named if one not in known), None)
        # With no symptom there is nothing to look for, but the ends may suggest one.
        if not run.project.assessor().criterion(line.case).is_known:
            versions = [*versions[:1], *versions[-1:]]
        if versions:
            version = version or next_to_bisect(versions, known, line.at_hand(runnable))
        # A stored side may come from another machine, or from before a library's release.
        version = version or next(_unvisited_sides(line, history, runnable), None)
        if version:
            execution.measure([line.job(version)])
        elif not execution.confirm():
            return


def _unvisited_sides(line: Line, history: History | None, runnable: list[str]) -> Iterator[str]:
    visited = line.known(history, stored=False)
    for change in history.changes if history else ():
        sides = (change.before.torch, change.after.torch)
        yield from (side for side in sides if side in runnable and side not in visited)

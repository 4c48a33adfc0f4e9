"""From pairs of versions that ran in turns to an outcome for each version.

The bug is the largest difference that a pair has shown. Its cheaper side is the baseline, and every
other version is placed by the ratios of the pairs that lead to it. So no time or size is ever
compared with one from another machine or another day.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from repromatrix.judge.costs import estimate_of, estimates, is_busy, needs_more_rounds
from repromatrix.judge.outcome import Judgement
from repromatrix.model.axis import Axis
from repromatrix.model.cell import Trial
from repromatrix.model.cost import Decision, Estimate, Pair, Standing, Turns
from repromatrix.model.reason import Code, Reason
from repromatrix.model.records import Attempt, Conditions
from repromatrix.model.symptom import Cost
from repromatrix.model.verdict import Measurement, Outcome

Side = tuple[Trial, Conditions]

# A version has the bug if it is halfway from the baseline to the costlier side. Twice the
# baseline's cost is always enough, so that a partial fix of a large regression is no fix.
_ALWAYS_AFFECTED = 2.0
# Where one measure rose this much, it is the bug, however much another fell in the same pair.
_CLEAR_RISE = 1.5


@dataclass(frozen=True)
class _Link:
    older: Side
    newer: Side
    turns: Turns


def standing_of(measurement: Measurement) -> Standing | None:
    standing = measurement.reason.data.get("standing")
    return standing if isinstance(standing, Standing) else None


def judge_costs(
    attempts: Iterable[Attempt], cost: Cost, axis: Axis, reported: str
) -> dict[Side, Judgement]:
    """Takes a case's current attempts that ended cleanly. A side that has no pair is left out."""
    attempts = sorted(attempts, key=lambda attempt: attempt.time)
    sides = {(attempt.trial, attempt.conditions) for attempt in attempts}
    by_machine: dict[object, dict[tuple[Side, Side], Turns]] = defaultdict(dict)
    for attempt in attempts:
        pairing, host, trial = attempt.pairing, attempt.conditions.host, attempt.trial
        if pairing and (older := (pairing.trial, pairing.conditions)) in sides:
            where = host.cpu, host.gpu, host.backend, trial.cell.python, axis.other_pins(trial)
            newest, key = by_machine[where], (older, (trial, attempt.conditions))
            # Turns that were cut short never replace complete ones.
            if key not in newest or not needs_more_rounds(pairing.turns.rounds, cost):
                newest[key] = pairing.turns
    return {
        side: judgement
        for newest in by_machine.values()
        for side, judgement in _judge_machine(
            [_Link(*key, turns) for key, turns in newest.items()], cost, axis, reported
        )
    }


def _judge_machine(
    links: list[_Link], cost: Cost, axis: Axis, reported: str
) -> Iterator[tuple[Side, Judgement]]:
    found = [(link, one) for link in links for one in estimates(link.turns.rounds, cost)]
    differences = [(link, one) for link, one in found if one.decision is Decision.DIFFERENT]
    if differences:
        risen = [link for link, one in differences if one.ratio >= _CLEAR_RISE]

        def likelihood(difference: tuple[_Link, Estimate]) -> tuple[bool, bool, float]:
            link, one = difference
            return _fits_report(reported, link, one), one.ratio > 1 or link not in risen, one.size

        link, bug = max(differences, key=likelihood)
        baseline = link.older if bug.ratio > 1 else link.newer
        threshold = max(cost.factor, min(math.sqrt(bug.size), _ALWAYS_AFFECTED))
        chosen = [(one, estimate_of(one.turns.rounds, cost, bug.measure)) for one in links]
    else:
        # Each link is judged by its least certain measure, and counts only if that is the same.
        first = [(link, next(iter(estimates(link.turns.rounds, cost)), None)) for link in links]
        chosen = [(link, one) for link, one in first if one and one.decision is Decision.SAME]
        baseline, threshold = (chosen[0][0] if chosen else links[0]).older, math.inf

    pairs = [
        (
            link,
            Pair(axis.version_of(link.older[0]), axis.version_of(link.newer[0]), link.turns, one),
        )
        for link, one in chosen
        if one
    ]
    placed = _place(baseline, pairs, axis) if pairs else {}
    for side in dict.fromkeys(side for link in links for side in (link.older, link.newer)):
        if side not in placed:
            own = [link.turns for link in links if side in (link.older, link.newer)]
            yield side, Judgement(Outcome.NOT_RUN, _why_unplaced(own, cost))
            continue
        standing, least, most = placed[side]
        outcome, code = Outcome.NOT_RUN, Code.COST_UNCLEAR
        if standing.is_leaking and not differences:
            code = Code.MAY_LEAK
        elif least >= threshold or most < threshold:
            outcome, code = Outcome.REPRODUCES if least >= threshold else Outcome.PASSES, Code.COST
        yield side, Judgement(outcome, Reason(code, {"standing": standing}))


def _fits_report(reported: str, link: _Link, estimate: Estimate) -> bool:
    """Whether the cost rose before the reported version, or fell after it."""
    if not reported:
        return False
    if estimate.ratio > 1:
        return link.newer[0].cell.version <= reported
    return link.older[0].cell.version >= reported


def _place(
    baseline: Side, pairs: list[tuple[_Link, Pair]], axis: Axis
) -> dict[Side, tuple[Standing, float, float]]:
    """Each side that the pairs lead to, with the least and the most that its ratio counts as."""

    def unplaced(side: Side) -> Standing:
        own = tuple(pair for link, pair in pairs if side in (link.older, link.newer))
        return Standing(axis.version_of(side[0]), axis.version_of(baseline[0]), own)

    placed = {baseline: (unplaced(baseline), 1.0, 1.0)}
    while onward := [(x, pair) for x, pair in pairs if (x.older in placed) != (x.newer in placed)]:
        # Clear pairs go first, and of those the largest, so that the bug's own pair is used.
        link, pair = max(onward, key=lambda one: _certainty(one[1].estimate))
        estimate, start, end = pair.estimate, link.older, link.newer
        ratio, low, high = estimate.ratio, estimate.low, estimate.high
        if end in placed:
            start, end, ratio, low, high = end, start, 1 / ratio, 1 / high, 1 / low
        # The noise of many pairs that are the same must not add up to a difference.
        counts_as = {Decision.SAME: (1, 1), Decision.DIFFERENT: (ratio, ratio)}
        at_least, at_most = counts_as.get(estimate.decision, (low, high))
        known, least, most = placed[start]
        standing = replace(
            unplaced(end), ratio=known.ratio * ratio, low=known.low * low, high=known.high * high
        )
        placed[end] = standing, least * at_least, most * at_most
    return placed


def _certainty(estimate: Estimate) -> tuple[bool, float]:
    return estimate.decision is not Decision.MEASURE_MORE, estimate.size


def _why_unplaced(own: list[Turns], cost: Cost) -> Reason:
    for turns in own:
        found = estimates(turns.rounds, cost)
        if is_busy(turns.rounds, cost):
            return Reason(Code.MACHINE_BUSY)
        if turns.has_failed:
            return Reason(Code.TURNS_FAILED)
        if not found:
            return Reason(Code.COST_TOO_SMALL)
        if found[0].decision is Decision.MEASURE_MORE:
            return Reason(Code.COST_TOO_NOISY, {"low": found[0].low, "high": found[0].high})
    return Reason(Code.COST_NOT_COMPARED)

"""Decides whether a script costs more on one side: different, the same, or measure more."""

import math
from collections.abc import Sequence
from statistics import median

from repromatrix.model.cost import (
    COMPILE_TIME,
    GPU_MEMORY,
    MEMORY,
    RUN_TIME,
    Decision,
    Estimate,
    Round,
    Usage,
)
from repromatrix.model.symptom import Cost, Slower

# As in asv. The rank test cannot reach it in fewer than seven rounds.
SIGNIFICANCE = 0.002
# The sides are the same only if the interval rules out this ratio, or the case's larger factor.
SAME_WITHIN = 1.25
MIN_ROUNDS, MAX_ROUNDS = 4, 20
# Once one measure is different, the others get this many rounds to become clear.
_ENOUGH_ROUNDS = 10
# A run was disturbed if it lost more than this share of its time to other programs.
_MAX_WAITED = 0.1
# The machine is busy once disturbed rounds outnumber the others by this many.
_BUSY_ROUNDS = 3
# What torch sets up at first use varies this much between releases, whatever the script does.
_LEAST_DIFFERENCE = {RUN_TIME: 0.03, COMPILE_TIME: 0.1, MEMORY: 16e6, GPU_MEMORY: 1e6}
# On the host, starting CUDA takes hundreds of MB, and another amount in each release.
_LEAST_BESIDE_CUDA = 500e6
# Run time includes the compiler's set-up: up to this share of compile time, or these seconds.
_SET_UP_SHARE, _SET_UP_SECONDS = 0.2, 0.5
# A section has many parts, so one counts only if it differs this much more than the whole does.
_PART_STANDS_OUT = 1.5


def estimates(rounds: Sequence[Round], cost: Cost) -> list[Estimate]:
    """One for each measure that is large enough to compare, with the one that decides first."""
    found = [
        one
        for measure in (_measures(rounds[0], cost)[0] if rounds else ())
        if (one := estimate_of(rounds, cost, measure))
        and max(median(one.old), median(one.new)) >= 2 * _least_difference(measure, rounds[0][0])
    ]
    sizes = {one.measure: one.size for one in found}
    found = [
        one
        for one in found
        if (whole := one.measure.partition(",")[0]) == one.measure
        or one.size >= _PART_STANDS_OUT * sizes.get(whole, 1)
    ]
    return sorted(found, key=lambda one: (list(Decision).index(one.decision), -one.size))


def estimate_of(rounds: Sequence[Round], cost: Cost, measure: str) -> Estimate | None:
    """It is None if too few rounds have this measure on both sides."""
    measured = [_measures(both, cost) for both in usable_rounds(rounds, cost)]
    values = [(a[measure], b[measure]) for a, b in measured if measure in a and measure in b]
    if len(values) < MIN_ROUNDS:
        return None
    old, new = map(list, zip(*values, strict=True))
    return _estimate(measure, old, new, cost.factor, _least_difference(measure, rounds[0][0]))


def usable_rounds(rounds: Sequence[Round], cost: Cost) -> list[Round]:
    """Drops the rounds that other programs disturbed. They do not affect memory."""
    if not isinstance(cost, Slower):
        return list(rounds)
    return [both for both in rounds if all(usage.waited <= _MAX_WAITED for usage in both)]


def is_busy(rounds: Sequence[Round], cost: Cost) -> bool:
    usable = len(usable_rounds(rounds, cost))
    return len(rounds) - usable >= usable + _BUSY_ROUNDS


def needs_more_rounds(rounds: Sequence[Round], cost: Cost) -> bool:
    usable = len(usable_rounds(rounds, cost))
    decisions = {one.decision for one in estimates(rounds, cost)}
    most = _ENOUGH_ROUNDS if Decision.DIFFERENT in decisions else MAX_ROUNDS
    return usable < MIN_ROUNDS or (Decision.MEASURE_MORE in decisions and usable < most)


def _measures(both: Round, cost: Cost) -> list[dict[str, float]]:
    if not isinstance(cost, Slower):
        return [{MEMORY: one.memory, GPU_MEMORY: one.gpu_memory} for one in both]
    # What a script times itself is what its author means, so nothing else counts then.
    if all(one.timings for one in both):
        return [dict(one.timings) for one in both]
    if all(one.compile_seconds for one in both):
        return [{RUN_TIME: one.seconds, COMPILE_TIME: one.compile_seconds} for one in both]
    # A version may compile without the timers that the probe knows.
    return [{RUN_TIME: one.seconds + one.compile_seconds} for one in both]


def _least_difference(measure: str, usage: Usage) -> float:
    # A single pass is as open to set-up and to pauses as a whole run is.
    least = _LEAST_DIFFERENCE.get(RUN_TIME if ", pass " in measure else measure, 0)
    if measure == RUN_TIME:
        return max(least, min(_SET_UP_SHARE * usage.compile_seconds, _SET_UP_SECONDS))
    return _LEAST_BESIDE_CUDA if measure == MEMORY and usage.gpu_memory else least


def _estimate(
    measure: str, old: list[float], new: list[float], factor: float, least: float
) -> Estimate:
    # Imported here, since it takes longer than all the rest of the program's start.
    from scipy import stats

    # A measurement of zero has no logarithm, and one near zero would give a meaningless ratio.
    logs = [math.log(max(value, least, 1e-9)) for value in (*old, *new)]
    ratio = low = high = math.exp(logs[-1] - logs[0])
    if len(set(logs[: len(old)])) > 1 or len(set(logs[len(old) :])) > 1:
        # Between two groups, the Theil-Sen slope is the Hodges-Lehmann shift, with its interval.
        shift = stats.theilslopes(logs, [0] * len(old) + [1] * len(new), alpha=0.95)
        ratio, low, high = map(math.exp, (shift.slope, shift.low_slope, shift.high_slope))

    decision, margin = Decision.MEASURE_MORE, max(factor, SAME_WITHIN)
    if max(ratio, 1 / ratio) >= factor and abs(median(new) - median(old)) >= least:
        if stats.mannwhitneyu(old, new).pvalue < SIGNIFICANCE:
            decision = Decision.DIFFERENT
    elif (1 / margin < low and high < margin) or max(old + new) - min(old + new) < least:
        decision = Decision.SAME
    return Estimate(measure, decision, ratio, low, high, tuple(old), tuple(new))

"""The three-way decision on a script's time or memory."""

import random

import pytest

from repromatrix.judge.costs import MAX_ROUNDS, estimates, is_busy, needs_more_rounds
from repromatrix.model.cost import Decision, Usage
from repromatrix.model.symptom import Slower, UsesMoreMemory


def measure(ratio, noise, seed=0, factor=True):
    """Adds rounds for as long as the decision asks for them."""
    draw, rounds, cost = random.Random(seed).lognormvariate, [], Slower(factor)
    while needs_more_rounds(rounds, cost):
        rounds.append((Usage(draw(0, noise)), Usage(ratio * draw(0, noise))))
    return estimates(rounds, cost)[0], len(rounds)


def repeated(old, new, times=7):
    return [(old, new)] * times


def test_a_clear_answer_takes_few_rounds():
    slower, rounds = measure(2.4, 0.03)
    assert (slower.decision, rounds) == (Decision.DIFFERENT, 7)
    assert 2.2 < slower.low < 2.4 < slower.high < 2.6
    same, rounds = measure(1, 0.03)
    assert (same.decision, rounds) == (Decision.SAME, 4)


def test_noise_raises_no_alarm_and_hides_no_slowdown():
    for seed in range(12):
        assert measure(1, 0.1, seed)[0].decision is Decision.SAME
        assert measure(1.5, 0.1, seed)[0].decision is Decision.DIFFERENT


def test_too_much_noise_is_no_answer():
    estimate, rounds = measure(1.2, 1)
    assert (estimate.decision, rounds) == (Decision.MEASURE_MORE, MAX_ROUNDS)


@pytest.mark.parametrize(("ratio", "factor"), [(1.05, True), (1.5, 2)])
def test_a_sure_difference_below_the_factor_is_the_same(ratio, factor):
    assert measure(ratio, 0.001, factor=factor)[0].decision is Decision.SAME


def test_disturbed_rounds_count_for_memory_but_not_for_time():
    rounds = repeated(Usage(1, memory=10**8), Usage(3, waited=0.6, memory=3 * 10**8))
    assert is_busy(rounds[:3], Slower())
    assert not estimates(rounds, Slower())
    assert not is_busy(rounds, UsesMoreMemory())
    (memory,) = estimates(rounds, UsesMoreMemory())
    assert (memory.decision, memory.ratio) == (Decision.DIFFERENT, pytest.approx(3))


def test_what_the_script_times_itself_is_all_that_counts():
    old, new = Usage(1, 2, (("line 9", 1e-5),)), Usage(5, 9, (("line 9", 1e-5),))
    (only,) = estimates(repeated(old, new), Slower())
    assert (only.measure, only.decision) == ("line 9", Decision.SAME)


@pytest.mark.parametrize(
    ("part", "whole_ratio", "part_ratio", "expected"),
    [
        ("part 1 of 4", 1.02, 4, ("line 9, part 1 of 4", Decision.DIFFERENT)),
        ("part 1 of 4", 1.02, 1.3, ("line 9", Decision.SAME)),
        ("part 1 of 4", 2, 2.4, ("line 9", Decision.DIFFERENT)),
        ("pass 1 of 4", 1.02, 4, ("line 9", Decision.SAME)),
    ],
)
def test_a_part_counts_where_it_stands_out(part, whole_ratio, part_ratio, expected):
    old = Usage(timings=(("line 9", 1), (f"line 9, {part}", 0.001)))
    new = Usage(timings=(("line 9", whole_ratio), (f"line 9, {part}", 0.001 * part_ratio)))
    first = estimates(repeated(old, new), Slower())[0]
    assert (first.measure, first.decision) == expected


def test_compile_time_is_told_from_run_time():
    first, second = estimates(repeated(Usage(3, 2), Usage(3, 5)), Slower())
    assert (first.measure, first.decision) == ("compile time", Decision.DIFFERENT)
    assert (second.measure, second.decision) == ("run time", Decision.SAME)


def test_compile_time_that_only_one_version_tells_apart_is_no_difference():
    (only,) = estimates(repeated(Usage(6), Usage(1, 5)), Slower())
    assert (only.measure, only.decision) == ("run time", Decision.SAME)


def test_a_long_compile_hides_no_slower_run():
    first = estimates(repeated(Usage(1, 30), Usage(3, 30)), Slower())[0]
    assert (first.measure, first.decision) == ("run time", Decision.DIFFERENT)
    assert len(estimates(repeated(Usage(0.1, 30), Usage(0.3, 30)), Slower())) == 1


def test_what_torch_sets_up_at_first_use_is_no_difference():
    tiny = repeated(Usage(0.002, memory=2 * 10**6), Usage(0.02, memory=9 * 10**6))
    assert not estimates(tiny, Slower())
    assert not estimates(tiny, UsesMoreMemory())
    small = repeated(Usage(memory=30 * 10**6), Usage(memory=40 * 10**6))
    assert estimates(small, UsesMoreMemory())[0].decision is Decision.SAME

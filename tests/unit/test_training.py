"""How two training runs on different releases are compared, on synthetic recordings."""

from dataclasses import replace

import pytest

from repromatrix.judge.training import compare_numbers
from repromatrix.model.cell import Cell
from repromatrix.model.observations import ProbeReport
from repromatrix.model.recording import Recording, Step, Value
from repromatrix.model.records import Ending
from repromatrix.model.training import TrainingReport, TrainingRun


def at(line, number, kind="value", step=1, form="float32 tensor", **rest):
    value = Value(form, (number,), is_float=True, is_tensor=True)
    return Step("a.py", line, 0, "call", (value,), kind=kind, training_step=step, **rest)


def says(line, text):
    return Step("a.py", line, 0, "print", (Value(text),), kind="text", training_step=1)


def losses(*gaps):
    return [at(5, 1 + gap, "loss", step) for step, gap in enumerate(gaps, 1)]


def run(steps, dtype="float32", exit_code=0, was_stopped=False):
    probe = ProbeReport(recording=Recording(tuple(steps), (dtype,)))
    cell, report = Cell("2.8.0", "3.11", "cpu"), TrainingReport(was_stopped)
    return TrainingRun(cell, (), Ending(1, exit_code), probe, "", report)


def compared(old, new, nudged=None, repeat=None, **options):
    others = (None if one is None else run(one) for one in (repeat, nudged))
    numbers = compare_numbers(run(old, **options), run(new, **options), *others)
    return numbers.answer, numbers.first and numbers.first.step.line


FLAT, ONE = losses(0, 0, 0, 0), at(9, 1.0)
GROWING = losses(1e-7, 1e-5, 1e-3, 1e-1)

# name: (the old run, the new one, the nudged one, the answer, the line of the first difference)
RUNS = {
    "the same": (FLAT, FLAT, None, "identical", None),
    "nothing recorded": ([], [], None, "not-compared", None),
    "drift that a nudge gives too": (FLAT, GROWING, losses(1e-6, 1e-4, 1e-2, 0.3), "rounding", 5),
    "drift that no nudge gives": (FLAT, GROWING, losses(*[1e-6] * 4), "different", 5),
    "a leap in a sensitive run": (FLAT, losses(1e-7, 1e-7, 1e-7, 0.1), GROWING, "different", 5),
    "a small step after no rounding": (FLAT, losses(0, 0, 0, 2e-3), GROWING, "different", 5),
    "an inner value alone": ([at(1, 1.0, "inner"), ONE], [at(1, 7.0, "inner"), ONE], None, "identical", None),
    "an inner visit of one release": ([at(1, 1.0, "inner"), ONE], [ONE], None, "identical", None),
    "an inner value that has an effect": ([at(1, 1.0, "inner"), ONE], [at(1, 7.0, "inner"), at(9, 2.0)], None, "different", 1),
    "an inner value before weights that agree": (
        [at(1, 1.0, "inner"), at(2, 1.0, "weights"), ONE], [at(1, 7.0, "inner"), at(2, 1.0, "weights"), at(9, 2.0)], None, "different", 9),
    "weights that are drawn otherwise": (
        [at(1, 1.0, "inner", drew_random=True), ONE], [at(1, 7.0, "inner"), at(9, 1.01)], None, "random-stream", 1),
    "a draw that takes more numbers": (
        [at(1, 1.0), ONE], [at(1, 1.0, random_state=1), at(9, 7.0, random_state=2)], None, "random-stream", 1),
    "a small difference at a line that draws": ([at(1, 1.0, drew_random=True)], [at(1, 1.01)], None, "different", 1),
    "a late flip of the gradients": (
        [at(1, 1.0, "gradients", 9), ONE], [at(1, 1.1, "gradients", 9), ONE], None, "identical", None),
    "the first gradients": ([at(1, 1.0, "gradients"), ONE], [at(1, 1.1, "gradients"), ONE], None, "different", 1),
    "another path to the same value": ([at(1, 1.0), ONE], [at(3, 1.0), ONE], None, "not-compared", 1),
    "another path to another value": ([at(1, 1.0), ONE], [at(3, 1.0), at(9, 2.0)], None, "different", 1),
    "fewer steps": (FLAT, FLAT[:2], None, "not-compared", 5),
    "another printed count": ([ONE, says(2, "right: 97")], [ONE, says(2, "right: 95")], None, "different", 2),
    "another printed time": ([ONE, says(2, "time: 0.5")], [ONE, says(2, "time: 0.7")], None, "identical", None),
    "other words beside tensors": ([ONE, says(2, "using flash")], [ONE, says(2, "using math")], None, "identical", None),
    "other words alone": ([says(2, "right")], [says(4, "wrong")], None, "different", 2),
}  # fmt: skip


@pytest.mark.parametrize("name", RUNS)
def test_the_answer_and_where_it_begins(name):
    old, new, nudged, *expected = RUNS[name]
    assert compared(old, new, nudged) == tuple(expected)


def test_half_precision_rounds_more():
    assert compared([ONE], [at(9, 1.008)], dtype="bfloat16")[0] == "rounding"
    assert compared([ONE], [at(9, 1.008)])[0] == "different"


def test_what_varies_on_one_version_is_unsteady():
    assert compared([ONE], [at(9, 2.0)], repeat=[at(9, 3.0)]) == ("unsteady", 9)


def test_a_stopped_run_is_compared_as_far_as_it_came_and_a_failed_one_never_agrees():
    assert compared(FLAT, FLAT[:2], was_stopped=True)[0] == "identical"
    failed = replace(run(FLAT), ending=Ending(1, 1))
    assert compare_numbers(run(FLAT), failed, None, None).answer == "not-compared"

"""The symptoms that are read from output, on synthetic attempts."""

import json
import time
from dataclasses import replace
from unittest.mock import Mock

import pytest

from repromatrix.cases.without_cuda import without_cuda
from repromatrix.judge.comparison import compare_runs
from repromatrix.judge.outcome import Criterion, judge
from repromatrix.model.observations import ProbeReport, Raised, Trace
from repromatrix.model.records import EagerComparison, EagerRun, Ending
from repromatrix.report.reasons import describe_reason
from repromatrix.report.summary import summarise
from support.records import ENDINGS, make_case, observe, series, verdict_of
from support.workspace import SYMPTOM

PRINTS = "import torch\nprint(torch.compile(abs)(1))"
EAGER = "symptom = { differs-from-eager = true }"


def outcome(settings, body, log, kind="P", **rest):
    case = make_case(settings, body)
    judgement = judge(
        observe("2.8.0", kind, case, log=log, **rest), case.declared, Criterion(case.symptoms)
    )
    return f"{judgement.outcome}: {describe_reason(judgement.reason)}"


def beside(compiled, *eager, backend="inductor"):
    probe = ProbeReport(end="normal", backends=(backend,))
    return EagerComparison(compiled, tuple(EagerRun(Ending(1, 0), probe, t, t) for t in eager))


PRINTED = (Ending(1, 0), ProbeReport(end="normal", traced=True, trace=Trace(printed_result=True)))
# name: (its output beside that of the eager runs, part of the outcome)
COMPARISONS = {
    "a wrong element": (beside("tensor([1., 2.])", "tensor([1., 3.])"), "reproduces"),
    "a wrong digit of few": (beside("0.5", "0.8"), "reproduces"),
    "a NaN": (beside("tensor([nan, 2.])", "tensor([1., 2.])"), "reproduces"),
    "another shape": (beside("torch.Size([6, 1])", "torch.Size([6])"), "reproduces"),
    "another dtype": (beside("tensor([1])", "tensor([1.])"), "reproduces"),
    "a lost line": (beside("1", "1\n2"), "reproduces"),
    "the last digit": (beside("tensor([0.1235])", "tensor([0.1234])"), "passes"),
    "other line breaks": (beside("[1.0e+00,\n   2.0e+00]", "[1.0000, 2.0000]"), "passes"),
    "a middling error": (beside("1.004", "1.000"), "may be rounding"),
    "a middling error with eager's kernels": (beside("1.004", "1.000", backend="eager"), "reproduces"),
    "an underflow": (beside("0.0", "1e-09"), "may be rounding"),
    "the sign of zero": (beside("tensor([0.])", "tensor([-0.])"), "may be rounding"),
    "grad_fn": (beside("tensor(1., grad_fn=<CompiledFunctionBackward>)", "tensor(1., grad_fn=<AddBackward0>)"), "passes"),
    "a lost grad_fn": (beside("tensor(1.)", "tensor(1., grad_fn=<AddBackward0>)"), "reproduces"),
    "times": (beside("sum 8.5 in 600.1 ms", "sum 8.5 in 0.3 ms", "sum 8.5 in 3000.2 ms"), "passes"),
    "a wrong value beside a time": (beside("7.5 in 6.1", "8.5 in 0.3", "8.5 in 3.2"), "reproduces"),
    "times of day": (beside("10:30:59 8.5", "10:31:03 8.5", "10:31:05 8.5"), "passes"),
    "addresses": (beside("0x7f00aa10 0x7f00aa10 4.0", "0x7f00bb20 0x7f00bb20 4.0"), "passes"),
    "a lost alias": (beside("0x7f00aa10 0x7f00cc30", "0x7f00bb20 0x7f00bb20"), "reproduces"),
    "ids": (beside("139900000000016 4.0", "139900000000832 4.0"), "passes"),
    "another number of lines each time": (beside("1", "1\n2", "1\n2\n3"), "two eager runs"),
    "a result beside a speedup": (beside("speedup 2.1 sum 9.0", "speedup 1.0 sum 1.0"), "reproduces"),
    "a speedup": (beside("8.5, 2.1x faster", "8.5, 1.0x slower"), "passes"),
    "a count": (beside("37", "0"), "reproduces"),
    "a grad_fn's name": (beside("1.5 CompiledFunctionBackward", "1.5 SinBackward0"), "passes"),
    "measures": (beside("1.5\n412 MB 1.20 s", "1.5\n215 MB 3.0 us"), "passes"),
    "temporary paths": (beside("1.5 <attempt>/tmp/a-1/x", "1.5 <attempt>/tmp/b/x"), "passes"),
}  # fmt: skip


@pytest.mark.parametrize("name", COMPARISONS)
def test_comparing_the_output_with_eagers(name):
    eager, expected = COMPARISONS[name]
    assert expected in outcome(EAGER, PRINTS, eager.stdout, PRINTED, eager=eager)


def test_an_error_that_is_no_check_of_the_script_is_not_a_difference_unless_it_was_reported():
    eager = beside("", "1")
    assert outcome(EAGER, PRINTS, "", "D", eager=eager).startswith("fails-differently")
    case = make_case(f'{EAGER}\nreported = "2.8.0"', PRINTS)
    (result,) = verdict_of(series("2.8.0:D", case=case, eager=eager), case).results
    assert result.outcome == "reproduces"
    # Where that error has given way to a wrong result, nothing is fixed.
    records = series("2.8.0:D", case=case, eager=eager)
    records += series("2.9.0:P", case=case, eager=beside("2", "1"))
    assert [result.outcome for result in verdict_of(records, case).results] == ["reproduces"] * 2


@pytest.mark.parametrize(
    ("compiled", "eager", "expected"),
    [
        ("close: False", "close: True", "reproduces"),
        ("close: False", "close: False", "so does eager"),
        ("close: True", "close: True", "passes"),
        ("close: None", "close: True", "not-run"),
    ],
)
def test_beside_a_wrong_output_eagers_is_the_right_one(compiled, eager, expected):
    settings = 'symptom = { differs-from-eager = true, wrong-output = "close: False" }'
    assert expected in outcome(settings, PRINTS, compiled, eager=beside(compiled, eager))


def test_an_attempt_is_compared_with_eager_once(monkeypatch):
    compare = Mock(wraps=compare_runs)
    monkeypatch.setattr("repromatrix.judge.eager.compare_runs", compare)
    settings = "symptom = [{ differs-from-eager = true }, { differs-from-eager = true, wrong-output = '2' }]"
    assert outcome(settings, PRINTS, "1", PRINTED, eager=beside("1", "1")).startswith("passes")
    assert compare.call_count == 1


def test_a_workaround_cannot_pass_if_its_bugs_warning_would_be_hidden():
    bug, way = make_case('symptom = { warning = "DeprecationWarning" }'), make_case("")
    judgement = judge(observe("2.8.0", "P", way), way.declared, Criterion(bug.symptoms))
    assert "put `warning` in its own header" in describe_reason(judgement.reason)


CATCHES = "try: f()\nexcept Exception: pass"
FROM_TORCH = replace(ENDINGS["R"][1].raised[0].links[0], package="torch")


@pytest.mark.parametrize(
    ("settings", "body", "probe", "is_stale"),
    [
        (EAGER, PRINTS, ENDINGS["P"][1], True),
        (SYMPTOM, CATCHES, ENDINGS["P"][1], True),
        (SYMPTOM, CATCHES, ProbeReport(raised=(Raised("main", (FROM_TORCH,)),)), False),
        (SYMPTOM, PRINTS, ENDINGS["P"][1], False),
        (SYMPTOM, PRINTS, ProbeReport(end="normal"), True),
        ('symptom = { warning = "UserWarning" }', "f()", ENDINGS["P"][1], True),
    ],
)
def test_an_attempt_is_stale_if_it_lacks_what_its_outcome_needs(settings, body, probe, is_stale):
    case = make_case(settings, body)
    attempt = replace(observe("2.8.0", "R" if probe.raised else "P", case), probe=probe)
    assert verdict_of([attempt], case).results[0].stale == is_stale


QUOTES = 'symptom = { wrong-output = "tensor([inf, 1.5])", right-output = "tensor([3e38, 1.5])" }'
WARNING = 'symptom = { warning = "UserWarning", message = "Converting a tensor to a scalar" }'
LOGGED = 'symptom = { warning = "Warning", message = "a copy was made" }'
BARE = 'symptom = { wrong-output = "nan", right-output = "2 3" }'
RECOMPILE = "V0101 10:00:00.000 1 guards.py:1] [0/1] [__recompiles] {}\n"
RECOMPILED = RECOMPILE.format("Recompiling function f") + RECOMPILE.format("    - 0/0: rate == 0.9")
BREAK = RECOMPILE.replace("recompiles", "graph_breaks")
BROKE = "".join(
    map(
        BREAK.format,
        ["Graph break in user code", "Reason: no sets", '  File "a.py", line 2', "    zip(a)"],
    )
)
PYTEST = "=== FAILURES ===\n___ test_it ___\n    def test_it():\n>       1 / 0 or print('WRONG')\n{}1 failed in 0.1s"


@pytest.mark.parametrize(
    ("settings", "log", "expected"),
    [
        (QUOTES, "first\ntensor([   inf,\n   1.5000], device='cuda:0')", "reproduces"),
        (QUOTES, "tensor([3.0000e+38, 1.5000e+00])", "passes"),
        (QUOTES, "tensor([0., 1.5])", "neither"),
        ('symptom = { wrong-output = "size 1" }', "size 12", "give it as `right-output`"),
        ('symptom = { right-output = "size 1" }', "size 12", "neither"),
        (WARNING, "a.py:3: UserWarning: Converting a tensor to a scalar may", "reproduces"),
        (BARE, "2 3\na.py:3: UserWarning: it may be nan", "passes"),
        (BARE, "2\n3", "passes"),
        (BARE, "shape: 2 3", "passes"),
        (BARE, "2 3 9", "neither"),
        (BARE, "9 2 3", "neither"),
        (BARE, "[nan, 5]", "neither"),
        (WARNING, "<frozen importlib._bootstrap>:2: UserWarning: Converting a tensor to a scalar", "reproduces"),
        (WARNING, "/my files/a.py:2: UserWarning: Converting a tensor to a scalar", "reproduces"),
        (LOGGED, "W1226 10:00:00.000 1 utils.py:1] [0/0] a copy was made", "reproduces"),
        (LOGGED, "[W1226 10:00:00.000 copy.cpp:3] Warning: a copy was made", "reproduces"),
        (LOGGED, "[W copy.cpp:3] Warning: a copy was made", "reproduces"),
        (WARNING, "a.py:3: UserWarning: Failed to start NumPy", "passes"),
        (WARNING, "a.py:3: FutureWarning: Converting a tensor into a number", "similar warning"),
        ("symptom = { recompiles = 1 }", RECOMPILED, "reproduces: Dynamo logged 1 recompile: 0/0: rate"),
        ("symptom = { recompiles = 1 }", "", "passes"),
        ("symptom = { recompiles = 3 }", RECOMPILED, "passes"),
        ("symptom = { recompiles = 3 }", RECOMPILED * 2, "not as the symptom describes"),
        ('symptom = { recompiles = 1, message = "size" }', RECOMPILED, "not as the symptom describes"),
        ('symptom = { graph-break = true, message = "no sets" }', BROKE, "reproduces"),
        ('symptom = { graph-break = true, message = "zip" }', BROKE, "no sets, but not as the symptom describes"),
        ('symptom = { output = "WRONG" }', PYTEST.format(""), "fails-differently"),
        ('symptom = { output = "WRONG" }', PYTEST.format("--- Captured stdout ---\n    WRONG\n"), "reproduces"),
    ],
)  # fmt: skip
def test_reading_the_output(settings, log, expected):
    assert expected in outcome(settings, "import torch", log)


def test_variables_and_the_logs_that_a_symptom_needs_are_part_of_a_results_identity():
    logged = make_case('symptom = { recompiles = 1 }\nenv = { TORCH_LOGS = "guards" }')
    assert logged.variables == (("TORCH_LOGS", "guards,recompiles"),)
    assert len({logged.digest, make_case("env = { A = 1 }").digest, make_case().digest}) == 3


def test_judging_is_linear_in_the_log():
    started = time.process_time()
    for piece in ("x  # ", "a:1: ", "[(", "E \n", "= 1 a, "):
        assert outcome(QUOTES, "import torch", piece * 40_000).startswith("not-run")
    assert time.process_time() - started < 20


ON_GPU = make_case(f'{SYMPTOM}\ndevice = "cuda"')


def test_a_pass_on_the_cpu_never_clears_a_cuda_case():
    def on_cpu(text):
        return series(text, case=ON_GPU, on_cpu=True)

    passing = verdict_of(on_cpu("2.7.1:P 2.8.0:P"), ON_GPU)
    assert (passing.status, "says nothing of a GPU" in summarise(passing)) == ("inconclusive", True)
    records = on_cpu("2.7.1:RRR 2.8.0:PPP")
    fixed = verdict_of(records, ON_GPU)
    assert summarise(fixed).startswith("With the CPU in place of CUDA: fixed in 2.8.0")
    assert (fixed.is_in_doubt, fixed.fixed_from) == (True, None)
    records += series("2.7.1:RRR 2.8.0:PPP", case=ON_GPU, cuda="cu128")
    assert verdict_of(records, ON_GPU).fixed_from == "2.8.0"


def test_a_failure_on_the_cpu_is_never_taken_for_the_reported_one():
    case = replace(ON_GPU, symptoms=(), reported="2.8.0")
    (result,) = verdict_of(series("2.8.0:D", case=case, on_cpu=True), case).results
    assert result.outcome == "fails-differently"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('f("é", device="cuda:1").cuda(0)', "f(\"é\", device='cpu').cpu()"),
        ('torch.device(f"cuda:{rank}")', "torch.device('cpu')"),
        ("x.cuda(\n    0)\ntorch.cuda.synchronize()", "x.cpu(\n)\nNone"),
        ('DDP(init("nccl"), device_ids=[rank])', "DDP(init('gloo'), device_ids=None)"),
        ('f"{f(x.cuda())} x.cuda()"', "f'{f(x.cpu())} x.cuda()'"),
        ("assert ones(pin_memory=True).is_cuda", "assert ones(pin_memory=False).is_cpu"),
        (json.dumps("no cuda here"), json.dumps("no cuda here")),
    ],
)
def test_the_cpu_takes_the_place_of_cuda_line_for_line(source, expected):
    assert without_cuda(source.encode()).decode() == expected

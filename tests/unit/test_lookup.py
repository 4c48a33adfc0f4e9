"""The search, and the rules behind `check`. test_browser.py has the search's other half."""

import json
import shutil
from dataclasses import replace

import pytest

from repromatrix import shipped
from repromatrix.analysis.exposure import Setup, exposures
from repromatrix.analysis.offers import Offers
from repromatrix.commands.finished_index import read_finished_index
from repromatrix.lookup.errors import reproductions
from repromatrix.lookup.find import find
from repromatrix.lookup.index import build_index
from repromatrix.report.known import describe_offers
from repromatrix.report.labels import bugs
from repromatrix.report.summary import summarise
from support.records import make_case, observe, raising, series, verdict_of
from support.searches import TORCHS_OWN, TRACEBACK, examples, published, real_logs
from support.workspace import SYMPTOM


def found(verdicts, text):
    return [(one.case, one.basis.level) for one in find(build_index(verdicts, summarise), text)]


@pytest.fixture(scope="module")
def index():
    return published().search_index()


def test_the_finished_index_is_that_of_the_published_findings(index):
    is_fresh = json.dumps(read_finished_index()) == json.dumps(index)
    assert is_fresh, "run `python -m repromatrix.commands.finished_index`"


def test_the_finished_index_is_not_used_once_a_case_has_changed(monkeypatch, tmp_path):
    shutil.copytree(shipped.path(shipped.CASES), tmp_path / "cases")
    monkeypatch.setattr(shipped, "CASES", str(tmp_path / "cases"))
    assert read_finished_index()
    with next((tmp_path / "cases").rglob("*.py")).open("a") as case:
        case.write("# Edited.\n")
    assert read_finished_index() is None


def test_every_example_finds_what_it_should(index):
    assert {one.case for one in examples() if "Traceback" in one.text} >= {*TORCHS_OWN}
    for one in examples():
        assert one.is_met_by([(m.case, m.basis.level) for m in find(index.entries, one.text)]), one


def test_real_mistakes_are_not_the_same_as_a_bug_and_real_bugs_come_first(index):
    wrongly_same, missed = set(), set()
    for log in real_logs():
        matches = find(index.entries, log["log"])
        if any(one.basis.level == "same" and one.case != log["bug"] for one in matches):
            wrongly_same.add(log["name"])
        if log["bug"] and log["bug"] not in [one.case for one in matches[:2]]:
            missed.add(log["name"])
    assert not wrongly_same
    # docs/measurements.md explains these.
    assert missed == {
        "batch-mask",
        "output-loss",
        "pooling",
        "per-sample-gradient",
        "diverged-weights",
    }


def test_each_published_bug_is_found_by_its_own_error_on_every_release_that_has_it(index):
    missed, searched = set(), set()
    for verdict in bugs(published().verdicts):
        for attempt in reproductions(verdict):
            # A hang, a crash or a cost leaves no message, so its title is what a visitor has.
            has_message = not (
                attempt.ending.signal or attempt.ending.stopped_by or verdict.criterion.cost
            )
            text = attempt.log if has_message else verdict.case.title
            searched.add(verdict.case.id)
            if verdict.case.id not in [one.case for one in find(index.entries, text)[:2]]:
                missed.add((verdict.case.id, attempt.trial.cell.torch))
    assert (sorted(missed), len(searched) >= 95) == ([], True)


@pytest.mark.parametrize(
    ("frame", "statement", "error", "level"),
    [
        ("_dynamo/guards.py", "return slots[n]", "KeyError", "same"),
        ("_dynamo/guards.py", "raise AssertionError(why)", "AssertionError", "same"),
        ("_dynamo/guards.py", "raise KeyError(why)", "KeyError", "may-be"),
        ("_functorch/vmap.py", "return _remove_batch_dim(x)", "RuntimeError", "may-be"),
        ("optim/adam.py", "return slots[n]", "KeyError", "may-be"),
    ],
)
def test_a_frame_proves_a_bug_only_where_torchs_internals_tripped(frame, statement, error, level):
    case = make_case("symptom = { message = 'no slot' }")
    path = f"<env>/lib/python3.11/site-packages/torch/{frame}"
    log = f'{TRACEBACK}\n  File "{path}", line 1, in f\n    {statement}\n{error}: no slot'
    attempt = observe("2.8.0", raising(error, "no slot"), case, log=log)
    assert found([verdict_of([attempt], case)], log) == [("bug", level)]


def test_torchs_words_that_a_script_looks_for_are_not_the_scripts_own_check():
    case = make_case(
        "symptom = { message = 'strides must be positive' }", "'strides must be positive' in text"
    )
    error = raising("RuntimeError", "strides must be positive")
    verdicts = [verdict_of([observe("2.8.0", error, case)], case)]
    assert found(verdicts, "RuntimeError: strides must be positive") == [("bug", "may-be")]


def test_a_case_with_no_declared_symptom_is_found_by_the_failure_on_its_reported_version():
    case = make_case("reported = '2.8.0'", "import torch\nwidget = 1")
    error = raising("RuntimeError", "frobnicate cannot unfurl widget of 3 lanes")
    verdicts = [verdict_of([observe("2.8.0", error, case)], case)]
    assert found(verdicts, "frobnicate cannot unfurl gadget of 64 lanes") == [("bug", "may-be")]
    assert found(verdicts, "RuntimeError: frobnicate needs a name") == []


def test_a_failed_assert_close_is_never_the_same_error():
    message = "Tensor-likes are not close!"
    case = make_case(f"symptom = {{ message = '{message}' }}")
    frame = '  File "<env>/lib/python3.11/site-packages/torch/testing/_comparison.py", line 1, in f'
    log = f"Traceback (most recent call last):\n{frame}\nAssertionError: {message}"
    attempt = observe("2.8.0", raising("AssertionError", message), case, log=log)
    assert found([verdict_of([attempt], case)], log) == [("bug", "may-be")]


def test_a_bug_that_is_a_warning_is_found_by_its_text():
    case = make_case("symptom = { warning = 'UserWarning', message = 'Converting a tensor' }")
    log = "/a/lbfgs.py:457: UserWarning: Converting a tensor with requires_grad=True to a scalar"
    verdicts = [verdict_of([observe("2.8.0", "P", case, log=log)], case)]
    assert verdicts[0].has_bug
    assert found(verdicts, log.replace("/a/", "/b/")) == [("bug", "may-be")]


def bug(text, name="bug", settings="", **options):
    case = make_case(f"{SYMPTOM}\n{settings}", name=name)
    return verdict_of(series(text, case=case, **options), case)


def risk(verdict, *setup, **keys):
    return exposures([verdict], Setup(*setup, **keys))[0].risk


@pytest.mark.parametrize(
    ("torch", "expected"),
    [
        ("2.4.0", "no-verdict"),
        ("2.6.0", "affects"),
        ("2.7.0", "affects"),
        ("2.8.0", "may-affect"),
        ("2.9.0", "clear"),
        ("2.99.0", "no-verdict"),
    ],
)
def test_a_version_is_affected_only_if_that_was_measured_or_follows(torch, expected):
    assert risk(bug("2.5.1:U 2.6.0:R 2.7.1:RRR 2.9.0:PPP"), torch) == expected


@pytest.mark.parametrize(
    ("packages", "expected"),
    [
        (None, "affects"),
        ({}, "ruled-out"),
        ({"einops": "0.8.2"}, "affects"),
        ({"einops": "0.8.1"}, "ruled-out"),
        ({"einops": "0.7.0"}, "may-affect"),
    ],
)
def test_a_librarys_bug_needs_the_library_in_a_version_that_had_it(packages, expected):
    case = make_case(f"{SYMPTOM}\nvary = {{ einops = ['0.8.1', '0.8.2'] }}")
    records = series("2.7.1:PPP", case=case, vary=(("einops", "0.8.1"),))
    records += series("2.7.1:RRR", case=case, vary=(("einops", "0.8.2"),))
    assert risk(verdict_of(records, case), "2.7.1", "3.11", packages=packages) == expected


def test_another_python_counts_only_if_the_bug_depends_on_the_python():
    assert risk(bug("2.7.1:RRR"), "2.7.1", "3.13") == "affects"
    verdict = verdict_of(series("2.7.1:PPP") + series("2.7.1:RRR", python="3.12"))
    risks = [risk(verdict, "2.7.1", python) for python in ("3.11", "3.12", "3.13")]
    assert risks == ["ruled-out", "affects", "may-affect"]


def test_a_build_without_cuda_is_spared_only_if_the_case_needs_cuda_or_passed_on_a_cpu():
    gpu = {"cuda": "cu126", "gpu": "T4"}
    verdicts = [
        bug("2.7.1:R", settings="device = 'cuda'", **gpu),
        verdict_of(series("2.7.1:RRR", **gpu) + series("2.7.1:PPP")),
        bug("2.7.1:R", **gpu),
    ]
    assert [risk(one, "2.7.1", has_cuda=True) for one in verdicts] == ["affects"] * 3
    risks = [risk(one, "2.7.1", has_cuda=False) for one in verdicts]
    assert risks == ["ruled-out", "clear", "no-verdict"]


def test_a_build_without_cuda_keeps_a_timeline_that_two_pythons_share():
    case = make_case(f"{SYMPTOM}\nvary = {{ einops = ['0.8.1', '0.8.2'] }}")
    records = series("2.7.0:RRR 2.7.1:PPP", case=case, vary=(("einops", "0.8.1"),))
    for python in ("3.11", "3.12"):
        records += series("2.7.1:RRR", case=case, python=python, vary=(("einops", "0.8.2"),))
    setup = {"packages": {"einops": "0.8.2"}, "has_cuda": False}
    assert risk(verdict_of(records, case), "2.7.1", "3.11", **setup) == "affects"


def test_what_only_the_script_may_need_rules_out_no_bug():
    case = make_case(f"{SYMPTOM}\ntitle = 'torch_xla2 crashes'")
    case = replace(case, dependencies=("torch-xla2", "absl-py"), requires_python="<3.13")
    verdict = verdict_of(series("2.7.1:RRR", case=case), case)
    both = {"torch-xla2": "1", "absl-py": "1"}
    assert risk(verdict, "2.7.1", "3.11", packages=both) == "affects"
    assert risk(verdict, "2.7.1", "3.13", packages=both) == "may-affect"
    assert risk(verdict, "2.7.1", "3.11", packages={"torch-xla2": "1"}) == "may-affect"
    assert risk(verdict, "2.7.1", "3.11", packages={"absl-py": "1"}) == "ruled-out"


@pytest.mark.parametrize(
    ("other", "may_break"),
    [
        ("2.6.0:RRR 2.7.1:RRR", []),
        ("2.6.0:RRR 2.7.1:PPP", ["other"]),
        ("2.6.0:RRR 2.9.0:PPP", ["other"]),
    ],
)
def test_a_move_is_not_blamed_for_a_bug_that_an_unmeasured_start_likely_has(other, may_break):
    known = [bug("2.6.0:PPP 2.7.1:RRR"), bug(other, "other")]
    (offer,) = Offers(known, ["2.6.0", "2.8.0"]).for_bug("bug", "2.8.0")
    assert [case.id for case in offer.may_break] == may_break


VERSIONS = ["2.6.0", "2.7.0", "2.7.1", "2.8.0", "2.9.0"]


@pytest.mark.parametrize(
    ("own", "other", "expected"),
    [
        ("RRRPP", "PPPPP", ["Upgrading to 2.8.0 fixes it, and breaks no other known case."]),
        ("RRRPP", "RRRRR", ["breaks no other known case (both versions have 1 other bug)."]),
        ("RRRPP", "PPPRP", ["2.8.0 fixes it, but breaks other.", "2.9.0 fixes it, and breaks no"]),
        ("PRRPP", "PPPRR", ["2.8.0 fixes it, but breaks other.", "Downgrading to 2.6.0 avoids it"]),
        ("RRRPP", "PPPRR", ["but breaks other.", "No release is known to avoid it without"]),
        ("RRRPP", "UUURP", ["2.8.0 fixes it, but may break other.", "2.9.0 fixes it, and breaks"]),
        ("RRRPP", "PPPDD", ["known case (few cases were measured on it; no verdict on 1 case)."]),
        ("PPRRR", "PPPPP", ["Downgrading to 2.7.0 avoids it, and breaks no other known case."]),
        ("RRRRR", "PPPPP", ["No release is known to be free of it."]),
    ],
)
def test_the_moves_from_2_7_1_that_fix_a_bug(own, other, expected):
    known = [
        bug(" ".join(f"{v}:{kind * 3}" for v, kind in zip(VERSIONS, kinds, strict=True)), name)
        for name, kinds in {"bug": own, "other": other}.items()
    ]
    lines = describe_offers(Offers(known, VERSIONS).for_bug("bug", "2.7.1"))
    for (line, _), part in zip(lines, expected, strict=True):
        assert part in line

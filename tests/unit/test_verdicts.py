from dataclasses import replace

import pytest

from repromatrix.analysis.results import Results
from repromatrix.model.cell import Cell, Trial
from repromatrix.model.observations import ProbeReport
from repromatrix.model.reason import Code
from repromatrix.model.records import Ending, Limits, SetupFailure, SetupFailureKind, SmokeTest
from repromatrix.report.summary import summarise
from repromatrix.schedule.job import Job, Purpose
from repromatrix.schedule.plan import Options
from support.records import CASE, PLATFORM, make_case, observe, raising, series, tick, verdict_of
from support.workspace import SYMPTOM

NIGHTLIES = ("2.17.0.dev20261220", "2.17.0.dev20261221", "2.17.0.dev20261223")


def changes(verdict):
    return [change for timeline in verdict.timelines for change in timeline.changes]


@pytest.mark.parametrize(
    ("text", "status", "summary"),
    [
        ("2.5.1:R 2.6.0:R 2.7.1:RRR 2.8.0:PPP", "fixed", "Fixed in 2.8.0; reproduces from 2.5.1 to 2.7.1."),
        ("2.7.1:RRR 2.8.0:D 2.10.0:PPP", "fixed", "Fixed after 2.7.1, by 2.10.0; reproduces on 2.7.1."),
        ("2.7.0:RRR 2.8.0:PP", "fixed", "Fixed after 2.7.0, by 2.8.0 (unconfirmed); reproduces on 2.7.0."),
        ("2.9.1:PPP 2.10.0:RRR", "regressed", "Regressed in 2.10.0; reproduces on 2.10.0."),
        ("2.7.1:PPP 2.8.0:RRR 2.9.0:PPP", "fixed", "Fixed in 2.9.0; regressed in 2.8.0; reproduces on 2.8.0."),
        ("2.3.1:R 2.8.0:R 2.16.0:R", "open", "Reproduces on 2.3.1, 2.8.0 and 2.16.0."),
        ("2.5.1:U 2.6.0:D 2.7.1:R 2.8.0:N", "open", "Reproduces on 2.7.1; no verdict on 2.8.0."),
        ("2.8.0:P", "not-reproduced", "Not reproduced on 2.8.0, which is no evidence of a fix."),
        ("2.7.1:RRR 2.8.0:PPR", "flaky", "Flaky on 2.8.0 (1 of 3 attempts); reproduces on 2.7.1."),
        ("2.7.1:RP 2.8.0:PPP", "flaky", "Flaky on 2.7.1 (1 of 2 attempts)."),
        ("2.8.0:D", "inconclusive", "No verdict: fails differently (KeyError: something else)."),
        ("", "inconclusive", "No verdict: not yet run."),
    ],
)  # fmt: skip
def test_status_and_summary(text, status, summary):
    verdict = verdict_of(series(text))
    assert (verdict.status, summarise(verdict)) == (status, summary)


@pytest.mark.parametrize(
    ("text", "status", "exact"),
    [
        (f"2.16.0:P {NIGHTLIES[0]}:R", "regressed-in-prerelease", False),
        (f"{NIGHTLIES[1]}:R {NIGHTLIES[2]}:P", "fixed-in-prerelease", True),
        (f"{NIGHTLIES[0]}:R {NIGHTLIES[2]}:P", "fixed-in-prerelease", False),
        ("2.16.0:R 2.17.0rc:P", "fixed-in-prerelease", True),
        ("2.15.0:R 2.16.0rc:P 2.16.0:P", "fixed", True),
        # No list of releases reaches 2.19.0, so what lies between is unknown.
        ("2.16.0:R 2.19.0:P", "fixed", False),
    ],
)
def test_prereleases_and_exactness(text, status, exact):
    verdict = verdict_of(series(text), releases=NIGHTLIES)
    assert (verdict.status, [change.exact for change in changes(verdict)]) == (status, [exact])


def test_once_flaky_anywhere_a_change_needs_many_more_attempts():
    flaky_elsewhere = series("2.5.1:RP", python="3.12")
    few = verdict_of(series("2.7.1:RRR 2.8.0:PPP") + flaky_elsewhere)
    many = verdict_of(series(f"2.7.1:{'R' * 20} 2.8.0:{'P' * 20}") + flaky_elsewhere)
    assert [change.confirmed for change in changes(few) + changes(many)] == [False, True]


def test_a_new_library_release_does_not_look_like_a_torch_fix():
    case = make_case(dependencies=["einx"])
    old = series("2.7.1:RRR", case=case, packages=(("einx", "0.4.3"), ("sympy", "1")))
    new = series("2.8.0:PPP", case=case, packages=(("einx", "0.5.0"), ("sympy", "2")))
    verdict = verdict_of(old + new, case)
    assert [one.name for one in changes(verdict)[0].differences] == ["einx", "sympy"]
    assert "Fixed" not in summarise(verdict)
    assert "einx (0.4.3 to 0.5.0) and sympy (1 to 2) changed too" in summarise(verdict)


def test_a_different_cuda_build_and_gpu_are_named():
    records = series("2.7.1:R", cuda="cu126", gpu="T4") + series(
        "2.8.0:P", cuda="cu128", gpu="H100"
    )
    assert [one.name for one in changes(verdict_of(records))[0].differences] == ["cuda", "gpu"]


def test_a_version_is_not_fixed_while_one_of_its_cuda_builds_reproduces():
    records = series("2.7.1:R 2.8.0:P", cuda="cu126") + series("2.8.0:R", cuda="cu128")
    assert verdict_of(records).status == "open"


@pytest.mark.parametrize("affected", ["2.7.1:RRR", "2.7.1:D 2.8.0:RRR"])
def test_a_cuda_build_that_never_had_the_bug_dates_nothing(affected):
    verdict = verdict_of(
        series(affected, cuda="cu126") + series("2.7.1:PPP 2.8.0:PPP", cuda="cu128")
    )
    assert (verdict.status, changes(verdict)) == ("open", [])


def test_a_timeout_shorter_than_a_pass_is_no_hang():
    hang = make_case("symptom = { hang = true }")
    passed = observe("2.7.1", (Ending(30, exit_code=0), ProbeReport(end="normal")), hang)
    statuses = [
        verdict_of(
            [passed, observe("2.8.0", "T", hang, limits=Limits(s, 1, 120, True))], hang
        ).status
        for s in (5, 120)
    ]
    assert statuses == ["not-reproduced", "regressed"]


@pytest.mark.parametrize(("seconds", "needed"), [(2, 20), (130, 3)])
def test_a_quick_pass_after_a_timeout_may_be_a_hang_that_comes_and_goes(seconds, needed):
    hang = make_case("symptom = { hang = true }")
    ending = Ending(seconds, exit_code=0), ProbeReport(end="normal")
    retry = observe("2.8.0", ending, hang, limits=Limits(120, 10**9, 120, isolated_retry=True))
    assert verdict_of([observe("2.8.0", "T", hang), retry], hang).confirmations == needed


def test_a_lucky_pass_does_not_show_that_a_workaround_works():
    fix = make_case('workaround-for = "bug"', name="fix")
    records = series("2.8.0:RPPP") + series("2.8.0:P", case=fix)
    assert "works" not in summarise(verdict_of(records, fix, [CASE]))


def test_numpy_is_named_when_the_script_uses_it_undeclared():
    case = make_case(body="import numpy as np\nnp.ones(1)")
    records = series("2.7.1:R", case=case, packages=(("numpy", "2"),))
    records += series("2.8.0:P", case=case, packages=(("numpy", "3"),))
    assert "numpy (2 to 3) changed too" in summarise(verdict_of(records, case))


def test_no_change_is_dated_by_a_commit_hash():
    verdict = verdict_of(series("2.12.0a0+gitf00:R 2.12.0a0+gita11:P 2.12.0.dev20260101:P"))
    assert (verdict.status, changes(verdict)) == ("open", [])


def test_a_short_history_does_not_hide_the_fix_in_a_longer_one():
    verdict = verdict_of(series("2.7.1:RRR 2.8.0:PPP") + series("2.7.1:R", python="3.12"))
    assert (
        summarise(verdict)
        == "Fixed in 2.8.0; reproduces on 2.7.1; Python 3.12 had it too, and has not been seen to pass."
    )


def test_the_opposite_outcome_on_another_machine_is_told():
    verdict = verdict_of(series("2.7.1:R 2.8.0:R", gpu="T4") + series("2.8.0:P", gpu="H100"))
    assert (
        summarise(verdict)
        == "Reproduces on 2.7.1 and 2.8.0; on another machine or set-up it passes on 2.8.0."
    )


def test_a_hang_under_a_low_timeout_says_so():
    hang = make_case("symptom = { hang = true }")
    hung = observe("2.8.0", "T", hang, limits=Limits(1, 10**9, 120, isolated_retry=True))
    assert "allowed only 2 s" in summarise(verdict_of([hung], hang))


def test_a_cuda_case_that_never_used_the_gpu_does_not_pass():
    case = make_case(f'{SYMPTOM}\ndevice = "cuda"')
    idle = observe("2.8.0", "P", case, cuda="cu128", smoke_test=SmokeTest(sees_gpu_use=True))
    busy = replace(idle, probe=replace(idle.probe, used_gpu=True))
    outcomes = [verdict_of([one], case).results[0].outcome for one in (idle, busy)]
    assert outcomes == ["not-run", "passes"]


def test_no_change_is_drawn_between_two_pythons():
    assert changes(verdict_of(series("2.7.1:R") + series("2.8.0:P", python="3.12"))) == []


def test_another_axis_that_decides_is_the_headline():
    case = make_case(SYMPTOM + '\nvary = { einops = ["0.8.1", "0.8.2"] }')
    records = series("2.7.1:PPP 2.8.0:P", case=case, vary=(("einops", "0.8.1"),))
    records += series("2.7.1:RRR 2.8.0:PPP", case=case, vary=(("einops", "0.8.2"),))
    assert summarise(verdict_of(records, case)).startswith("Only with einops 0.8.2: fixed in 2.8.0")
    by_python = series("2.8.0:PPP") + series("2.8.0:RRR", python="3.13")
    assert summarise(verdict_of(by_python)).startswith("Only on Python 3.13: ")


def test_an_axis_that_was_not_compared_is_no_headline():
    records = series("2.8.0:R") + series("2.8.0:E", python="3.13")
    assert summarise(verdict_of(records)) == "Reproduces on 2.8.0."


def test_attempts_in_unlike_settings_are_not_flakiness():
    records = series("2.8.0:R", packages=(("a", "1"),)) + series("2.8.0:P", packages=(("a", "2"),))
    (result,) = verdict_of(records).results
    assert (result.outcome, len(result.attempts)) == ("passes", 1)


def test_results_of_older_code_are_stale_and_decide_nothing():
    edited = make_case(body="import torch, os")
    verdict = verdict_of(series("2.7.1:RRR") + series("2.8.0:PPP", case=edited), edited)
    assert [(r.outcome, r.stale) for r in verdict.results] == [("not-run", True), ("passes", False)]
    assert verdict.status == "not-reproduced"


@pytest.mark.parametrize(("now", "stale"), [("einx>=0.4", False), ("einx>=0.5", True)])
def test_a_changed_dependency_is_stale_only_if_no_longer_met(now, stale):
    records = series("2.8.0:R", case=make_case(dependencies=["einx"]), packages=(("einx", "0.4"),))
    assert verdict_of(records, make_case(dependencies=[now])).results[0].stale is stale


def test_a_failure_to_measure_never_erases_a_measurement():
    records = series("2.8.0:RE")
    no_gpu = SetupFailure(tick(), records[0].trial, PLATFORM, (), SetupFailureKind.NO_GPU, "no GPU")
    assert verdict_of([*records, no_gpu]).results[0].outcome == "reproduces"
    assert verdict_of(records).results[0].later_error.code is Code.KILLED


def test_a_record_copied_twice_confirms_nothing():
    assert not changes(verdict_of(series("2.7.1:R 2.8.0:P") * 3))[0].confirmed


def test_a_raised_limit_invalidates_timeouts():
    hang = make_case("symptom = { hang = true }\ntimeout = 5")
    hung = observe("2.8.0", "T", hang, limits=Limits(5, 10**9, 5, isolated_retry=True))
    finished = observe("2.8.0", "P", hang, limits=Limits(60, 10**9, 5))
    assert verdict_of([hung], hang).results[0].outcome == "reproduces"
    assert verdict_of([hung], replace(hang, timeout=60)).results[0].stale
    assert verdict_of([hung, finished], hang).results[0].outcome == "passes"


def test_with_no_symptom_the_reported_versions_failure_is_the_symptom():
    case = make_case('reported = "2.7.1"')
    records = [
        observe("2.5.1", raising("IndexError", "something else"), case),
        observe("2.6.0", raising("IndexError", "index 7 is out of range at 0x1f"), case),
        observe("2.7.1", raising("IndexError", "index 3 is out of range at 0xa0"), case),
        observe("2.8.0", "P", case),
    ]
    verdict = verdict_of(records, case)
    assert [r.outcome for r in verdict.results] == [
        "fails-differently",
        "reproduces",
        "reproduces",
        "passes",
    ]
    assert verdict.status == "fixed"


@pytest.mark.parametrize("kinds", ["U", "N", "E", "T", "RD"])
def test_no_symptom_is_inferred_from_a_set_up_failure_or_from_two_failures(kinds):
    case = make_case('reported = "2.7.1"')
    assert changes(verdict_of(series(f"2.7.1:{kinds} 2.8.0:P", case=case), case)) == []


def test_with_neither_symptom_nor_report_the_summary_tells_the_story_and_the_fix():
    case = make_case("")
    verdict = verdict_of(series("2.6.0:R 2.7.1:R 2.8.0:P", case=case), case)
    assert (verdict.status, changes(verdict)) == ("inconclusive", [])
    assert "AssertionError: the bug on 2.6.0 and 2.7.1; passes on 2.8.0" in summarise(verdict)
    assert SYMPTOM in summarise(verdict)


def test_a_workaround_inherits_the_symptom_and_counts_only_where_the_bug_shows():
    fix = make_case('workaround-for = "bug"', name="fix")
    records = series("2.7.1:P 2.8.0:RRR 2.9.1:R") + series("2.7.1:P 2.8.0:PPP 2.9.1:R", case=fix)
    assert summarise(verdict_of(records, fix, [CASE])) == (
        "Workaround: does not help on 2.9.1; works on 2.8.0, where bug reproduces."
    )


def test_a_package_that_only_one_side_was_given_casts_doubt_on_the_change():
    helped = {"requirements": ("helper",), "packages": (("helper", "1.0"),)}
    verdict = verdict_of(series("2.7.1:RRR", **helped) + series("2.8.0:PPP"))
    assert "helper (1.0 to absent) changed too, so torch may not be the cause" in summarise(verdict)


@pytest.mark.parametrize(
    ("kinds", "had", "tools"),
    [
        ("", [], ("ninja",)),
        ("R", [], ()),
        ("RE", [], ("ninja",)),
        ("R", [("ninja", "1")], ("ninja",)),
    ],
)
def test_an_extensions_result_without_ninja_holds_until_a_try_fails(kinds, had, tools):
    case = make_case(body="from torch.utils.cpp_extension import *")
    records = series(f"2.8.0:{kinds}", case=case, packages=had, requirements=())
    trial = Trial(case.id, Cell("2.8.0", "3.11", "cpu"))
    result = Results({case.id: case}, records).result(case, trial, PLATFORM)
    assert (result.stale, Job(case, result, Purpose.SWEEP, Options(1, 1)).tools) == (False, tools)

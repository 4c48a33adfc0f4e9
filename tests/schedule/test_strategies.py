"""The strategies, against a synthetic machine. No process is started and no file is touched."""

import math
from dataclasses import dataclass, field, replace
from functools import partial

import pytest

from repromatrix.analysis.needs import Need
from repromatrix.analysis.results import Results
from repromatrix.model.case import Case, Suite
from repromatrix.model.cell import Cell, Trial
from repromatrix.model.observations import ExceptionInfo
from repromatrix.model.records import (
    Conditions,
    Host,
    PlanRecord,
    PytestReport,
    Resolution,
    StageAttempt,
    TorchBuild,
)
from repromatrix.model.suite import WHOLE_SUITE
from repromatrix.model.version import TorchVersion
from repromatrix.schedule.bisect import Bisection
from repromatrix.schedule.confirm import confirm
from repromatrix.schedule.job import Purpose
from repromatrix.schedule.plan import Options, Plan
from repromatrix.schedule.state import RunState
from repromatrix.schedule.strategies import bisect_each, follow_sweep
from repromatrix.schedule.suite import TESTS_OF_ONE_FAILURE, TESTS_THAT_NEVER_PASS, follow_suite
from repromatrix.schedule.sweep import sweep
from repromatrix.schedule.target import SearchTarget
from support.records import CASE, ENDINGS, PLATFORM, make_case, observe, series
from support.workspace import SYMPTOM

RELEASES = ["2.7.0", "2.7.1", "2.8.0", "2.9.0", "2.9.1", "2.10.0", "2.11.0", "2.12.0"]
INDUCTOR = make_case(body="import torch\ntorch.compile(abs)(1)")


@dataclass
class FakeInventory:
    cpu: str = "some cpu"
    has_gpu: bool = False
    driver: str = ""
    is_resolved: bool = True
    conflicting: set = field(default_factory=set)

    def versions_between(self, older, newer):
        low, high = TorchVersion(older.torch), TorchVersion(newer.torch)
        return [version for version in RELEASES if low < TorchVersion(version) < high]

    def concrete_build(self, cuda, torch):
        return "cu128" if cuda in ("default", "auto") else cuda

    def can_provide(self, cell):
        return cell.torch in RELEASES

    def is_installed(self, cell):
        return False

    def gpu_problem(self, cell):
        return "no GPU" if cell.device == "cuda" and not self.has_gpu else ""

    def gpu_driver(self, cell):
        return self.driver

    def known_resolution(self, job):
        build = TorchBuild("pytorch", f"torch-{job.cell.torch}.whl", "")
        packages = tuple(tuple(pin.split("==")) for pin in job.pins)
        conflict = "conflict" if self.conflicting.intersection(job.pins) else ""
        resolution = Resolution("", job.cell, PLATFORM, build, job.requirements, packages, conflict)
        return resolution if self.is_resolved else None

    def conditions(self, job, resolution):
        return Conditions(Host("local", PLATFORM, self.cpu), resolution.build, resolution.packages)


def state_of(versions, stored=(), cases=(CASE,), inventory=None, cuda="cpu", **options):
    cells = tuple(Cell(version, "3.11", cuda) for version in versions.split())
    plan = Plan(cases, cells, PLATFORM, Options(10**9, 10**9, **options))
    records = [PlanRecord("2026", PLATFORM, (), tuple(RELEASES)), *stored]
    results = Results({case.id: case for case in cases}, records)
    return RunState(plan, results, inventory or FakeInventory())


def conditions_of(state, job):
    return state.inventory.conditions(job, state.inventory.known_resolution(job))


def play(state, strategy, ending_of, first=()):
    """Finishes one job at a time, the oldest version first. Returns them in that order."""
    done = []
    state.start(first)
    state.start(strategy(state))
    while state.pending:
        job = min(state.pending, key=lambda job: (job.cell.order, job.case.id))
        kind = ending_of(job)
        ending, probe = ENDINGS[kind]
        attempt = observe(
            job.cell.torch,
            (ending, replace(probe, swapped=bool(job.compile_backend))),
            job.case,
            conditions=conditions_of(state, job),
        )
        backend = job.compile_backend
        state.results.add(StageAttempt(attempt.time, backend, attempt) if backend else attempt)
        state.finish(job, has_failed=kind == "E")
        done.append(job)
        state.start(strategy(state))
    return done


def fixed_in(version):
    return lambda job: "P" if job.cell.version >= TorchVersion(version) else "R"


def versions_of(jobs, purpose=None):
    return [job.cell.torch for job in jobs if purpose in (None, job.purpose)]


def test_the_sweep_leaves_out_what_is_stored_or_ruled_out_by_the_header():
    case = make_case(dependencies=["torch<2.10"])
    stored = series("2.7.1:R", case=case)
    assert versions_of(sweep(state_of("2.7.1 2.8.0 2.10.0", stored, (case,)))) == ["2.8.0"]
    assert versions_of(sweep(state_of("2.7.1", stored, (case,), rerun=True))) == ["2.7.1"]
    elsewhere = FakeInventory(cpu="another")
    assert versions_of(sweep(state_of("2.7.1", stored, (case,), elsewhere))) == ["2.7.1"]


def test_the_sweep_includes_a_cell_with_no_gpu_so_that_the_reason_is_stored():
    assert versions_of(sweep(state_of("2.8.0", cuda="cu128"))) == ["2.8.0"]


def test_a_change_is_confirmed_before_the_sweep_goes_on():
    state = state_of("2.7.1 2.8.0 2.9.0")
    done = play(state, follow_sweep, fixed_in("2.8.0"), sweep(state))
    assert versions_of(done) == ["2.7.1", "2.8.0", "2.7.1", "2.7.1", "2.8.0", "2.8.0", "2.9.0"]


def test_a_stored_change_waits_for_the_results_that_may_move_it():
    state = state_of("2.7.1 2.8.0 2.9.0", series("2.7.1:R 2.9.0:P"))
    done = play(state, follow_sweep, fixed_in("2.8.0"), sweep(state))
    assert set(versions_of(done, Purpose.CONFIRM)) == {"2.7.1", "2.8.0"}


def test_nothing_is_confirmed_outside_the_plan_or_when_only_recording():
    stored = series("2.7.1:R 2.8.0:P")
    assert versions_of(confirm(state_of("2.8.0", stored))) == ["2.8.0", "2.8.0"]
    assert confirm(state_of("2.7.1 2.8.0", stored, confirm=False)) == []


def test_a_side_from_another_machine_is_measured_here_from_the_start():
    state = state_of("2.7.1", series("2.7.1:RR 2.8.0:PP"), inventory=FakeInventory(cpu="another"))
    assert versions_of(confirm(state)) == ["2.7.1"] * 3


def test_a_side_from_an_older_driver_is_measured_again_with_the_current_one():
    stored = series("2.7.1:RRR", driver="570.1") + series("2.8.0:PPP", driver="580.2")
    state = state_of("2.7.1 2.8.0", stored, inventory=FakeInventory(driver="580.2"))
    assert versions_of(confirm(state)) == ["2.7.1"] * 3


def test_until_its_packages_are_chosen_a_side_gets_one_job_that_may_reuse():
    state = state_of("2.7.1", series("2.7.1:R 2.8.0:P"), inventory=FakeInventory(is_resolved=False))
    assert [job.may_reuse for job in confirm(state)] == [True]


@pytest.mark.parametrize(("kind", "attempts"), [("N", 5), ("E", 2)])
def test_confirming_gives_up_on_a_side_that_is_inconclusive_or_an_error(kind, attempts):
    state = state_of("2.7.1", series("2.7.1:R 2.8.0:PPP"))
    assert len(play(state, follow_sweep, lambda job: kind)) == attempts


def test_a_need_may_pin_packages_and_name_another_cuda_build(monkeypatch):
    trial = Trial(CASE.id, Cell("2.8.0", "3.11", "cu126"))
    needs = [Need(trial, PLATFORM, 3, (pin,), "2.8.0") for pin in ("inner==1.0", "inner==2.0")]
    monkeypatch.setattr("repromatrix.schedule.confirm.needed_measurements", lambda *_: needs)
    inventory = FakeInventory(has_gpu=True, conflicting={"inner==1.0"})
    jobs = confirm(state_of("2.8.0", inventory=inventory, cuda="cu128"))
    assert [(job.trial, job.requirements) for job in jobs] == [(trial, ("inner==2.0",))] * 3


def test_narrowing_shares_each_install_and_confirms_only_the_final_sides():
    cases = (CASE, make_case(name="twin"))
    state = state_of("2.7.0 2.12.0", cases=cases, exact=True)
    done = play(state, follow_sweep, fixed_in("2.9.1"), sweep(state))
    searched = versions_of(done, Purpose.SEARCH)
    assert searched[::2] == searched[1::2]
    assert len(set(searched)) <= math.ceil(math.log2(len(RELEASES)))
    assert set(versions_of(done, Purpose.CONFIRM)) == {"2.9.0", "2.9.1"}


@pytest.mark.parametrize("fix", RELEASES[1:])
def test_bisecting_finds_and_confirms_any_fix_with_few_installs(fix):
    state = state_of(" ".join(RELEASES), exact=True)
    bisection = Bisection(SearchTarget(CASE, "3.11", ("cpu",), ()), RELEASES, [])
    done = play(state, partial(bisect_each, bisections=[bisection]), fixed_in(fix))
    (change,) = bisection.target.timeline(state).changes
    assert (change.after.torch, change.exact, change.confirmed) == (fix, True, True)
    assert len(set(versions_of(done))) <= math.ceil(math.log2(len(RELEASES))) + 2


def test_the_stage_is_sought_last_on_the_newest_version_with_the_bug():
    state = state_of("2.7.1 2.8.0", cases=(INDUCTOR,), stage=True)
    done = play(
        state,
        follow_sweep,
        lambda job: "P" if job.compile_backend == "eager" else "R",
        sweep(state),
    )
    assert [(job.cell.torch, job.compile_backend) for job in done[2:]] == [
        ("2.8.0", "eager"),
        ("2.8.0", "aot_eager"),
    ]


@pytest.mark.parametrize(
    ("case", "could_have_it"),
    [
        (INDUCTOR, True),
        (make_case(f"{SYMPTOM}\ncompiles = true", "import library"), True),
        (make_case(body="import torch\ntorch.compile(abs, backend='eager')(1)"), False),
        (make_case(body="import torch\ntorch.compile(abs)(1)  # CXX"), False),
        (replace(INDUCTOR, variables=(("A", "b"),)), False),
        (CASE, False),
    ],
)
@pytest.mark.parametrize("cold", [False, True])
def test_the_case_and_the_options_alone_decide_on_the_compiler_cache(case, could_have_it, cold):
    state = state_of("2.8.0", cases=(case,), cold=cold)
    (job,) = sweep(state)
    assert job.gets_compiler_cache(conditions_of(state, job)) is (could_have_it and not cold)
    assert job.is_cold(conditions_of(state, job)) is (could_have_it and cold)


def test_an_attempt_that_hits_a_limit_is_retried_once_alone():
    state = state_of("2.8.0")
    (job,) = sweep(state)
    (retry,) = job.retries_after(observe("2.8.0", "T"))
    limits = retry.limits(conditions_of(state, retry))
    assert limits.isolated_retry
    assert retry.retries_after(observe("2.8.0", "T", limits=limits)) == []


def test_a_suite_repeats_a_limited_number_of_tests_alone():
    def failed(name, message):
        return PytestReport(name, "failed", links=(ExceptionInfo(("ValueError",), message),))

    suite = Case(WHOLE_SUITE, "", "digest", suite=Suite())
    always = [failed(f"always{n}", "x" * n) for n in range(1, 31)]
    changed = [*(failed(f"fixture{n}", "no data") for n in range(30)), failed("other", "wrong")]
    passed = [PytestReport(one.id, "passed") for one in changed]
    runs = [
        observe("2.7.1", "P", suite, reports=(*always, *passed)),
        observe("2.8.0", "P", suite, reports=(*always, *changed)),
    ]
    results = Results({WHOLE_SUITE: suite}, runs)
    state = replace(state_of("2.7.1 2.8.0", cases=(suite,)), results=results)
    while jobs := follow_suite(state):
        state.start(jobs)
    names = {job.case.id for job in state.pending}
    assert sum(name.startswith("fixture") for name in names) == TESTS_OF_ONE_FAILURE
    assert "other" in names
    once = [job for job in state.pending if job.case.id.startswith("always")]
    assert versions_of(once) == ["2.8.0"] * TESTS_THAT_NEVER_PASS

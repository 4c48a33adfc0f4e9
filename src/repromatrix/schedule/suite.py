"""What follows the runs of a whole suite: attempts of single tests, each in a fresh process."""

from dataclasses import replace

from repromatrix.analysis.suite_results import SuiteRuns
from repromatrix.analysis.verdict import Verdict
from repromatrix.model.cell import Trial
from repromatrix.model.reason import Code
from repromatrix.model.suite import WHOLE_SUITE, ran_alone
from repromatrix.model.verdict import MEASURED, Outcome, Result
from repromatrix.schedule.job import Job, Purpose
from repromatrix.schedule.state import RunState
from repromatrix.schedule.strategies import follow_sweep

# A test that fails half of the time passes this many attempts in a row 3% of the time.
PASSES_ALONE = 5
# One broken fixture can fail thousands of tests, and each attempt alone costs a process.
TESTS_OF_ONE_FAILURE = 25
TESTS_THAT_NEVER_PASS = 25


def follow_suite(state: RunState) -> list[Job]:
    """Gives the usual strategies the tests that have failed, since no other can have changed."""
    (suite,) = state.plan.cases
    runs = SuiteRuns(suite, state.results)
    results = runs.results(
        n for alike in runs.failing_alike() for n in alike[:TESTS_OF_ONE_FAILURE]
    )
    _, *tests = results.cases.values()
    failing = replace(state, results=results, plan=replace(state.plan, cases=tuple(tests)))
    if jobs := repeat_alone(failing) or try_alone_once(failing):
        return jobs
    jobs = follow_sweep(failing)
    if jobs and jobs[0].purpose is Purpose.SEARCH:
        # A version that dates one test's change is worth an answer for the whole suite.
        whole = state.job(suite, Trial(WHOLE_SUITE, jobs[0].cell), Purpose.SEARCH)
        if not state.times_finished(whole):
            return [whole]
    return jobs


def repeat_alone(state: RunState) -> list[Job]:
    """Repeats the failures that other tests may have caused, and those that hit a limit."""
    under_way, plan, jobs = {job.trial for job in state.pending}, state.plan, []
    for case in plan.cases:
        verdict = state.results.verdict(case)
        for result in verdict.results:
            if not (_is_here(state, result) and result.attempts) or result.trial in under_way:
                continue
            is_stopped = bool(result.attempts[-1].ending.stopped_by)
            if not (is_stopped or (plan.options.confirm and _needs_more(result, verdict))):
                continue
            job = state.job(case, result.trial, Purpose.CONFIRM)
            if is_stopped and replace(job, may_reuse=True).can_reuse(result.conditions):
                continue
            is_given_up = state.has_failed(job) or state.times_finished(job) >= PASSES_ALONE
            if not is_given_up and state.inventory.can_provide(job.cell):
                jobs.append(job)
    return jobs


def try_alone_once(state: RunState) -> list[Job]:
    """Runs each test that never passes alone in one cell, in case another test breaks it."""
    plan, under_way, jobs = state.plan, {job.trial.case for job in state.pending}, []
    if not plan.options.confirm or WHOLE_SUITE in under_way:
        return []
    verdicts = map(state.results.verdict, plan.cases)
    never_passing = [one for one in verdicts if not any(result.passed for result in one.results)]
    for verdict in never_passing[:TESTS_THAT_NEVER_PASS]:
        failures = [r for r in verdict.results if r.outcome in MEASURED and _is_here(state, r)]
        has_run_alone = any(ran_alone(one) for result in failures for one in result.attempts)
        if failures and not has_run_alone and verdict.case.id not in under_way:
            job = state.job(verdict.case, failures[-1].trial, Purpose.CONFIRM)
            if not state.times_finished(job) and state.inventory.can_provide(job.cell):
                jobs.append(job)
    return jobs


def _is_here(state: RunState, result: Result) -> bool:
    return result.platform == state.plan.platform and state.plan.covers(result.trial.cell)


def _needs_more(result: Result, verdict: Verdict) -> bool:
    alone = sum(map(ran_alone, result.attempts))
    if result.reason.code is Code.FAILS_AFTER_OTHERS:
        return alone < PASSES_ALONE
    if alone or result.outcome not in (Outcome.REPRODUCES, Outcome.FAILS_DIFFERENTLY):
        return False
    if any(one.reason.code is Code.FAILS_AFTER_OTHERS for one in verdict.results):
        return True
    return result.outcome is Outcome.FAILS_DIFFERENTLY and any(r.passed for r in verdict.results)

"""What follows the passes over a suite: attempts of single tests, each in a fresh process."""

from dataclasses import replace

from repromatrix.analysis.suite_results import SuiteResults
from repromatrix.analysis.verdict import Verdict
from repromatrix.model.cell import Trial
from repromatrix.model.reason import Code
from repromatrix.model.suite import WHOLE_SUITE, ran_alone
from repromatrix.model.verdict import Outcome, Result
from repromatrix.schedule.job import Job, Purpose
from repromatrix.schedule.state import RunState
from repromatrix.schedule.strategies import follow_sweep

# A test that fails half of the time passes this many attempts in a row 3% of the time.
PASSES_ALONE = 5


def follow_suite(state: RunState, results: SuiteResults) -> list[Job]:
    """A test that has never failed has no change, so the other strategies never see it."""
    failing = replace(state, plan=replace(state.plan, cases=tuple(results.failing.values())))
    if jobs := repeat_alone(failing):
        return jobs
    jobs = follow_sweep(failing)
    if jobs and jobs[0].purpose is Purpose.SEARCH:
        # A version that dates one test's change is worth an answer for the whole suite.
        whole = state.job(results.suite, Trial(WHOLE_SUITE, jobs[0].cell), Purpose.SEARCH)
        if not state.times_finished(whole):
            return [whole]
    return jobs


def repeat_alone(state: RunState) -> list[Job]:
    """For the failures that no change would have repeated, and that other tests may have caused."""
    under_way, plan, jobs = {job.trial for job in state.pending}, state.plan, []
    for case in plan.cases:
        verdict = state.results.verdict(case)
        for result in verdict.results:
            is_here = result.platform == plan.platform and plan.covers(result.trial.cell)
            if not (is_here and result.attempts) or result.trial in under_way:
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


def _needs_more(result: Result, verdict: Verdict) -> bool:
    alone = sum(map(ran_alone, result.attempts))
    if result.reason.code is Code.FAILS_AFTER_OTHERS:
        return alone < PASSES_ALONE
    is_other_failure = result.outcome is Outcome.FAILS_DIFFERENTLY
    return is_other_failure and not alone and any(one.passed for one in verdict.results)

"""The stored runs of one test suite, as results of its tests."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from repromatrix.analysis.results import Results
from repromatrix.judge.outcome import Criterion, Judgement
from repromatrix.judge.suite import across_tests, is_counted, why_not_reported
from repromatrix.model.case import Case
from repromatrix.model.cell import Cell, Trial
from repromatrix.model.reason import Code, Reason
from repromatrix.model.records import Attempt, PytestReport, Record, SetupFailure
from repromatrix.model.suite import (
    WHOLE_SUITE,
    attempt_of_test,
    case_of_test,
    has_failed,
    own_report,
    ran_alone,
)
from repromatrix.model.verdict import MEASURED, Outcome, Result


class SuiteResults(Results):
    """Runs of other code, or with other arguments, are left out: they may have other tests."""

    def __init__(self, suite: Case, records: Iterable[Record]) -> None:
        self.suite = suite
        # These three grow as passes over the suite arrive.
        self.tests: dict[str, Case] = {}
        self.failing: dict[str, Case] = {}
        self._all_cases = {WHOLE_SUITE: suite}
        # By the id of each pass.
        self._not_passed: dict[str, list[PytestReport]] = {}
        super().__init__(self._all_cases, records)

    def _add_try(self, record: Attempt | SetupFailure, platform: str) -> None:
        if isinstance(record, Attempt) and record.script != self.suite.digest:
            return
        if isinstance(record, Attempt) and record.trial.case == WHOLE_SUITE:
            self._add_pass(record, platform)
        if record.trial.case == WHOLE_SUITE:
            self._verdicts.clear()
        super()._add_try(record, platform)

    def _add_pass(self, run: Attempt, platform: str) -> None:
        self._not_passed[run.id] = [one for one in run.reports if one.outcome != "passed"]
        for report in run.reports:
            name, attempt = report.id, attempt_of_test(run, report)
            if is_counted(report) and name not in self.tests:
                self.tests[name] = self._all_cases[name] = case_of_test(self.suite, name)
            if report.outcome == "failed":
                self.failing[name] = self.tests[name]
            tries = self._tries[name].setdefault((attempt.trial, platform), [])
            # Only attempts alone can confirm, so passes that agree count as one.
            repeats = [one for one in tries if isinstance(one, Attempt) and _repeats(one, attempt)]
            tries[:] = [one for one in tries if one not in repeats]
            tries.append(max([*repeats, attempt], key=lambda one: (one.time, one.id)))

    def failing_alike(self) -> list[list[Case]]:
        """The tests that have failed, grouped by how and where they failed among the others."""
        groups = defaultdict(list)
        for _, case in sorted(self.failing.items()):
            failures = set()
            for attempt in self.attempts(case):
                if has_failed(attempt) and not ran_alone(attempt):
                    signature = self._judge(attempt, case, Criterion()).signature
                    failures.add((attempt.trial.cell, signature and across_tests(signature)))
            groups[frozenset(failures)].append(case)
        return list(groups.values())

    def criterion(self, case: Case) -> Criterion:
        """A test's symptom is its failure on the newest torch on which it fails by itself."""
        if case not in self._criteria:
            failures = [
                (attempt, signature)
                for attempt in filter(has_failed, self.attempts(case))
                if (signature := self._judge(attempt, case, Criterion()).signature)
                and not self._effect_of_others(attempt, case)
            ]
            failures.sort(key=lambda pair: (pair[0].trial.cell.order, not ran_alone(pair[0])))
            self._criteria[case] = Criterion(inferred=failures[-1][1] if failures else None)
        return self._criteria[case]

    def judgement(self, attempt: Attempt, case: Case) -> Judgement:
        effect = case.id in self.failing and self._effect_of_others(attempt, case)
        return effect or super().judgement(attempt, case)

    def _effect_of_others(self, attempt: Attempt, case: Case) -> Judgement | None:
        """For a test whose outcome alone is always the opposite of that among the others."""
        alone: list[Attempt] = []
        among_others: list[Attempt] = []
        for one in self._tries[case.id].get((attempt.trial, attempt.conditions.host.platform), []):
            if not isinstance(one, Attempt) or one.conditions != attempt.conditions:
                continue
            if self._judge(one, case, Criterion()).outcome in MEASURED:
                (alone if ran_alone(one) else among_others).append(one)
        outcomes = {*map(has_failed, among_others)}, {*map(has_failed, alone)}
        if outcomes == ({True}, {False}) and not _is_only_slow(among_others[-1], alone):
            failure = self._judge(among_others[-1], case, Criterion())
            reason = Reason(Code.FAILS_AFTER_OTHERS, {"failure": failure.reason})
            return Judgement(Outcome.FAILS_DIFFERENTLY, reason, failure.signature)
        if outcomes == ({False}, {True}) and attempt in alone:
            failure = self._judge(attempt, case, Criterion())
            return Judgement(Outcome.NOT_RUN, Reason(Code.FAILS_ALONE, {"failure": failure.reason}))
        return None

    def result(self, case: Case, trial: Trial, platform: str) -> Result:
        result = super().result(case, trial, platform)
        if case.id == WHOLE_SUITE:
            return replace(result, later_error=result.later_error or self._error_in(result))
        if result.reason.code is not Code.NOT_YET_RUN:
            return result
        whole = super().result(self.suite, replace(trial, case=WHOLE_SUITE), platform)
        if not whole.attempts:
            return Result(trial, platform, whole.outcome, whole.reason)
        run = whole.attempts[-1]
        reason = why_not_reported(case.id, run, self._not_passed[run.id])
        return Result(trial, platform, Outcome.NOT_RUN, reason)

    def _error_in(self, whole: Result) -> Reason | None:
        """A pass in which the machine failed a test is not reused."""
        for run in whole.attempts[-1:]:
            for report in self._not_passed[run.id]:
                found = self._judge(
                    attempt_of_test(run, report), self.tests[report.id], Criterion()
                )
                if found.outcome is Outcome.ERROR:
                    return found.reason
        return None

    def _cells_of(self, case: Case) -> list[tuple[Cell, str]]:
        cells = {*super()._cells_of(self.suite), *super()._cells_of(case)}
        return sorted(cells, key=lambda pair: (pair[0].order, pair[1]))


def _repeats(earlier: Attempt, later: Attempt) -> bool:
    reports = own_report(earlier), own_report(later)
    is_alike = len({report and report.outcome for report in reports}) == 1
    return is_alike and not ran_alone(earlier) and earlier.conditions == later.conditions


def _is_only_slow(stopped: Attempt, passes: list[Attempt]) -> bool:
    """Whether it timed out among the others, and needs much of that time by itself too."""
    slowest = max(attempt.ending.seconds for attempt in passes)
    return stopped.ending.stopped_by == "time" and slowest > stopped.limits.base_seconds / 2

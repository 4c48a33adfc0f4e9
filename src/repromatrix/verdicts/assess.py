"""From cases and stored records to verdicts."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from packaging.version import Version

from repromatrix.model.case import Case
from repromatrix.model.cell import Cell, Channel, Trial, wheel_version
from repromatrix.model.records import (
    IssueState,
    Observation,
    Obstacle,
    PlanRecord,
    Record,
    StageAttempt,
)
from repromatrix.model.verdict import (
    CONCLUSIVE,
    MEASURED,
    History,
    Outcome,
    Result,
    Status,
    Verdict,
)
from repromatrix.verdicts.histories import KnownReleases, confirmations_for, histories_of
from repromatrix.verdicts.judge import Criterion, judge
from repromatrix.verdicts.results import result_of, without_hasty_hangs
from repromatrix.verdicts.stages import stage_of
from repromatrix.verdicts.summary import summarise, summarise_workaround

Place = tuple[Cell, str]
"""A cell on a platform."""


class Assessor:
    """The same records give the same verdicts, in whatever order they come."""

    def __init__(self, cases: Mapping[str, Case], records: Iterable[Record]) -> None:
        self.cases = cases
        self.tries: dict[tuple[Trial, str], list[Observation | Obstacle]] = defaultdict(list)
        self.stages: dict[Trial, list[StageAttempt]] = defaultdict(list)
        plans, issues = [], []
        for record in records:
            if isinstance(record, PlanRecord):
                plans.append(record)
            elif isinstance(record, IssueState):
                issues.append(record)
            elif isinstance(record, Observation):
                self.tries[record.trial, record.setting.host.platform].append(record)
            elif isinstance(record, Obstacle):
                self.tries[record.trial, record.platform].append(record)
            elif isinstance(record, StageAttempt):
                self.stages[record.attempt.trial].append(record)
        issues.sort(key=lambda issue: (issue.time, issue.state))
        self.issues = {issue.link: issue for issue in issues}
        self.releases = KnownReleases(tuple({frozenset(plan.releases) for plan in plans}))

        self._tried: dict[str, set[Place]] = defaultdict(set)
        for trial, platform in self.tries:
            self._tried[trial.case].add((trial.cell, platform))
        planned = {(cell, plan.platform) for plan in plans for cell in plan.cells}
        newest = max((plan.time for plan in plans), default=None)
        self._planned = planned & {place for name in cases for place in self._tried[name]}
        self._planned |= {(c, p.platform) for p in plans if p.time == newest for c in p.cells}

    def places(self, case: Case) -> list[Place]:
        """A cell that only narrowed another case's change is not one that this case lacks."""
        places = self._planned | self._tried[case.id]
        return sorted(places, key=lambda place: (place[0].order, place[1]))

    def results(self, case: Case, criterion: Criterion, places: list[Place]) -> list[Result]:
        return [
            result_of(
                case, criterion, trial, platform, tuple(self.tries.get((trial, platform), ()))
            )
            for cell, platform in places
            for trial in case.trials(cell)
        ]

    def criterion(self, case: Case) -> Criterion:
        if case.symptoms:
            return Criterion(case.symptoms)
        if case.workaround_for in self.cases:
            return self.criterion(self.cases[case.workaround_for])
        if not case.reported:
            return Criterion()
        reported = [
            (cell, platform)
            for cell, platform in self.places(case)
            if cell.channel is not Channel.RC
            and wheel_version(cell.torch) == Version(case.reported)
        ]
        # Every attempt counts, since a flaky bug's failures sit among passes.
        signatures = {
            judge(attempt, case, Criterion()).signature
            for result in self.results(case, Criterion(), reported)
            for attempt in result.attempts
        } - {None}
        # With two different failures there, it would be a guess which is the bug.
        return Criterion(inferred=signatures.pop() if len(signatures) == 1 else None)

    def verdict(self, case: Case) -> Verdict:
        criterion = self.criterion(case)
        results = without_hasty_hangs(self.results(case, criterion, self.places(case)))
        if self.stages:
            results = [self._with_stage(case, criterion, result) for result in results]
        histories = histories_of(case, results, self.releases)
        has_failed = any(result.outcome is Outcome.FAILS_DIFFERENTLY for result in results)
        if not criterion.is_known and (has_failed or not case.reported):
            histories = [replace(history, status=Status.INCONCLUSIVE) for history in histories]
        histories.sort(key=_interest)

        summary = None
        if bug := self.cases.get(case.workaround_for):
            summary = summarise_workaround(results, self.verdict(bug))
        return Verdict(
            case,
            histories[0].status if histories else Status.INCONCLUSIVE,
            summary or summarise(case, criterion, histories, results),
            tuple(histories),
            tuple(results),
            confirmations_for(case, results),
            self.releases.versions,
            self.issues.get(case.issue),
        )

    def _with_stage(self, case: Case, criterion: Criterion, result: Result) -> Result:
        if attempts := self.stages.get(result.trial):
            return replace(result, stage=stage_of(case, criterion, result, attempts)[0])
        return result


def _interest(history: History) -> tuple[int, int, int, int]:
    outcomes = [point.outcome for point in history.points]
    return (
        list(Status).index(history.status),
        -sum(outcome in CONCLUSIVE for outcome in outcomes),
        -sum(outcome in MEASURED for outcome in outcomes),
        outcomes.count(Outcome.NOT_RUN),
    )

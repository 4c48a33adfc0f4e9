"""From cases and stored records to verdicts."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from packaging.version import Version

from repromatrix.analysis.histories import KnownReleases, confirmations_for, histories_of
from repromatrix.analysis.results import result_of, without_hasty_hangs
from repromatrix.analysis.stages import stage_of
from repromatrix.analysis.summary import summarise, summarise_workaround
from repromatrix.judge.outcome import Criterion, Judge, judge
from repromatrix.model.case import Case
from repromatrix.model.cell import Cell, Channel, Trial, wheel_version
from repromatrix.model.records import (
    Attempt,
    IssueState,
    PlanRecord,
    Record,
    SetupFailure,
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

Place = tuple[Cell, str]
"""A cell on a platform."""


class Assessor:
    """The same records give the same verdicts, in whatever order they come."""

    def __init__(
        self, cases: Mapping[str, Case], records: Iterable[Record], judge: Judge = judge
    ) -> None:
        self.cases = cases
        self._judge = judge
        # By case.
        self._tries: dict[str, dict[Place, list[Attempt | SetupFailure]]] = defaultdict(dict)
        self.stages: dict[Trial, list[StageAttempt]] = defaultdict(list)
        plans, issues = [], []
        for record in records:
            if isinstance(record, Attempt):
                self._add(record, record.conditions.host.platform)
            elif isinstance(record, SetupFailure):
                self._add(record, record.platform)
            elif isinstance(record, PlanRecord):
                plans.append(record)
            elif isinstance(record, IssueState):
                issues.append(record)
            elif isinstance(record, StageAttempt):
                self.stages[record.attempt.trial].append(record)
        issues.sort(key=lambda issue: (issue.time, issue.state))
        self.issues = {issue.link: issue for issue in issues}
        self.releases = KnownReleases(tuple({frozenset(plan.releases) for plan in plans}))

        tried: set[Place] = set().union(*(self._tries[name] for name in cases))
        planned = {(cell, plan.platform) for plan in plans for cell in plan.cells}
        newest = max((plan.time for plan in plans), default=None)
        self._planned = planned & tried
        self._planned |= {(c, p.platform) for p in plans if p.time == newest for c in p.cells}
        self._ordered = sorted(self._planned, key=_order)

    def _add(self, one: Attempt | SetupFailure, platform: str) -> None:
        self._tries[one.trial.case].setdefault((one.trial.cell, platform), []).append(one)

    def places(self, case: Case) -> list[Place]:
        """A cell that only narrowed another case's change is not one that this case lacks."""
        others = set(self._tries[case.id]) - self._planned
        return sorted([*self._ordered, *others], key=_order) if others else list(self._ordered)

    def results(self, case: Case, criterion: Criterion, places: list[Place]) -> list[Result]:
        tries, results = self._tries[case.id], []
        for place, vary in itertools.product(places, case.combinations()):
            records = tuple([one for one in tries.get(place, ()) if one.trial.vary == vary])
            trial = records[0].trial if records else Trial(case.id, place[0], vary)
            results.append(result_of(case, criterion, trial, place[1], records, self._judge))
        return results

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
            self._judge(attempt, case, Criterion()).signature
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


def _order(place: Place) -> tuple[tuple[Version, Version, str], str]:
    return place[0].order, place[1]


def _interest(history: History) -> tuple[int, int, int, int]:
    outcomes = [point.outcome for point in history.points]
    return (
        list(Status).index(history.status),
        -sum(outcome in CONCLUSIVE for outcome in outcomes),
        -sum(outcome in MEASURED for outcome in outcomes),
        outcomes.count(Outcome.NOT_RUN),
    )

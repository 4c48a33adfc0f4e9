"""The assessor's verdicts, in the shape that the strategies ask for."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from repromatrix.analysis.assess import Assessor
from repromatrix.judge.outcome import Criterion, Judgement, judge
from repromatrix.model.case import Case
from repromatrix.model.cell import Trial
from repromatrix.model.records import Attempt, Record, StageAttempt
from repromatrix.model.verdict import Result, Verdict


class Results:
    def __init__(self, cases: Mapping[str, Case], records: Iterable[Record]) -> None:
        self.cases = cases
        self.records = list(records)
        self._assessor: Assessor | None = None

    def add(self, record: Record) -> None:
        self.records.append(record)
        self._assessor = None

    @property
    def assessor(self) -> Assessor:
        self._assessor = self._assessor or Assessor(self.cases, self.records)
        return self._assessor

    def criterion(self, case: Case) -> Criterion:
        return self.assessor.criterion(case)

    def judgement(self, attempt: Attempt, case: Case) -> Judgement:
        return judge(attempt, case, self.criterion(case))

    def result(self, case: Case, trial: Trial, platform: str) -> Result:
        results = self.assessor.results(case, self.criterion(case), [(trial.cell, platform)])
        return next(result for result in results if result.trial == trial)

    def verdict(self, case: Case) -> Verdict:
        return self.assessor.verdict(case)

    def stage_attempts(self, trial: Trial) -> list[StageAttempt]:
        return self.assessor.stages.get(trial, [])


@dataclass(frozen=True)
class Need:
    trial: Trial
    platform: str
    attempts: int
    pins: tuple[str, ...]
    newest_torch: str


def needed_measurements(verdict: Verdict) -> Iterator[Need]:
    needed = verdict.confirmations
    for change in (change for history in verdict.histories for change in history.changes):
        for side in (change.before, change.after):
            if side.agreeing < needed and len(side.attempts) < 2 * needed:
                yield Need(side.trial, side.platform, needed, (), change.after.torch)

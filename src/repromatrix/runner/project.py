"""A project's cases and stored results, and the verdicts that they add up to."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from repromatrix.analysis.assess import Assessor
from repromatrix.cases.load import Corpus, load_corpus
from repromatrix.model.records import Attempt, Record, RunEnd, SetupFailure, now
from repromatrix.model.verdict import Verdict
from repromatrix.report.news import Baseline, News, baseline_of, news_since
from repromatrix.store.files import Store


@dataclass(frozen=True)
class Project:
    corpus: Corpus
    # The part of the corpus that this command is about.
    selected: Corpus
    store: Store
    reports: Path

    @classmethod
    def open(cls, cases: Path, reports: Path, globs: list[str]) -> "Project":
        corpus = load_corpus(cases)
        selected, store = corpus.select(globs), Store(reports / "results")
        return cls(corpus, selected, store, reports)

    def assessor(self) -> Assessor:
        return Assessor(self.corpus.cases, list(self.store.records))

    def verdicts(self, part: Corpus | None = None) -> list[Verdict]:
        assessor = self.assessor()
        return [assessor.verdict(case) for case in (part or self.selected).cases.values()]

    def baseline(self) -> Baseline:
        return self._baseline(self.store.records, self.selected.cases)

    def _baseline(self, records: list[Record], ids: Iterable[str]) -> Baseline:
        """Each case as it last ran, so that editing a script does not make its past news again."""
        attempts = sorted((r for r in records if isinstance(r, Attempt)), key=lambda r: r.time)
        scripts = {attempt.trial.case: attempt.script for attempt in attempts}
        current = {(attempt.trial.case, attempt.script) for attempt in attempts}
        cases = {
            name: case
            if (name, case.digest) in current
            else replace(case, digest=scripts.get(name, ""))
            for name, case in self.corpus.cases.items()
        }
        assessor = Assessor(cases, records)
        return baseline_of(assessor.verdict(cases[name]) for name in ids)

    def end_run(self) -> None:
        """Marks where the next run's news starts, unless this one brought nothing."""
        if self._tries_since(max(self._run_ends(), default="")):
            self.store.add(RunEnd(now()))

    def news(self, verdicts: list[Verdict]) -> list[News] | None:
        """What the last run that brought anything changed. None if it was the first."""
        since = next((end for end in reversed(self._run_ends()) if self._tries_since(end)), None)
        if since is None:
            return None
        touched = {record.trial.case for record in self._tries_since(since)}
        current = [verdict for verdict in verdicts if verdict.case.id in touched]
        then = [record for record in self.store.records if record.time <= since]
        return news_since(self._baseline(then, (verdict.case.id for verdict in current)), current)

    def _run_ends(self) -> list[str]:
        return sorted(record.time for record in self.store.records if isinstance(record, RunEnd))

    def _tries_since(self, time: str) -> list[Attempt | SetupFailure]:
        tries = (r for r in self.store.records if isinstance(r, Attempt | SetupFailure))
        return [record for record in tries if record.time > time]

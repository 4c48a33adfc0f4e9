"""A project's cases and stored results, and the verdicts that they add up to."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from repromatrix.cases.load import Corpus, load_corpus
from repromatrix.environments.location import cache_root
from repromatrix.model.records import Observation, Obstacle, Record, RunEnd, now
from repromatrix.model.text import digest
from repromatrix.model.verdict import Verdict
from repromatrix.report.news import Baseline, News, baseline_of, news_since
from repromatrix.runner.judgements import Judgements
from repromatrix.store.files import Store
from repromatrix.verdicts.assess import Assessor
from repromatrix.verdicts.judge import Judge, judge


@dataclass(frozen=True)
class Project:
    corpus: Corpus
    # The part of the corpus that this command is about.
    selected: Corpus
    store: Store
    reports: Path
    judgements: Judgements | None = None

    @classmethod
    def open(cls, cases: Path, reports: Path, globs: list[str]) -> "Project":
        corpus = load_corpus(cases)
        selected, store = corpus.select(globs), Store(reports / "results")
        path = cache_root() / "judgements" / digest(store.folder.absolute())
        return cls(corpus, selected, store, reports, Judgements(path, store.origins))

    @property
    def _judge(self) -> Judge:
        return self.judgements.judge if self.judgements else judge

    def assessor(self) -> Assessor:
        return Assessor(self.corpus.cases, list(self.store.records), self._judge)

    def verdicts(self, part: Corpus | None = None) -> list[Verdict]:
        assessor = self.assessor()
        verdicts = [assessor.verdict(case) for case in (part or self.selected).cases.values()]
        self.save_judgements()
        return verdicts

    def save_judgements(self) -> None:
        if self.judgements:
            self.judgements.save(self.corpus.cases.values())

    def baseline(self) -> Baseline:
        return self._baseline(self.store.records, self.selected.cases)

    def _baseline(self, records: list[Record], ids: Iterable[str]) -> Baseline:
        """Each case as it last ran, so that editing a script does not make its past news again."""
        attempts = sorted((r for r in records if isinstance(r, Observation)), key=lambda r: r.time)
        scripts = {attempt.trial.case: attempt.script for attempt in attempts}
        current = {(attempt.trial.case, attempt.script) for attempt in attempts}
        cases = {
            name: case
            if (name, case.digest) in current
            else replace(case, digest=scripts.get(name, ""))
            for name, case in self.corpus.cases.items()
        }
        assessor = Assessor(cases, records, self._judge)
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

    def _tries_since(self, time: str) -> list[Observation | Obstacle]:
        tries = (r for r in self.store.records if isinstance(r, Observation | Obstacle))
        return [record for record in tries if record.time > time]

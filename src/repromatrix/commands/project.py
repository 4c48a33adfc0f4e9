"""A project's cases and stored results, and the verdicts that they add up to."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from repromatrix.analysis.news import Baseline, News, news_since
from repromatrix.analysis.results import Results
from repromatrix.analysis.verdict import Verdict
from repromatrix.cases.load import Corpus, load_corpus
from repromatrix.commands.own_code import as_last_run, with_own_code
from repromatrix.config import cache_root
from repromatrix.model.axis import TORCH_AXIS, Axis
from repromatrix.model.case import Case
from repromatrix.model.errors import InputError
from repromatrix.model.records import Attempt, Record, RunEnd, SetupFailure, now
from repromatrix.model.text import digest
from repromatrix.report.files import check_report_folder
from repromatrix.report.news import baseline_of
from repromatrix.report.rerun import folder_options
from repromatrix.store.files import Store


def tries_folder(name: str, source: str) -> Path:
    """The folder in the cache for the results of a script, a folder or a report's address."""
    place = str(Path(source).resolve()) if os.path.exists(source) else source
    return cache_root() / "tries" / f"{name}-{digest(place)[:8]}"


class Project:
    def __init__(
        self,
        corpus: Corpus,
        selected: Corpus,
        store: Store,
        reports: Path,
        cases: Path | None = None,
        axis: Axis = TORCH_AXIS,
    ) -> None:
        unbuilt = (case for case in corpus.cases.values() if case.supplied is None)
        by_id = corpus.cases | as_last_run(unbuilt, store.records)
        self.corpus = replace(corpus, cases=by_id)
        # The part of the corpus that this command is about.
        self.selected = replace(selected, cases={name: by_id[name] for name in selected.cases})
        self.store = store
        self.reports = reports
        # The folder of the corpus, if it has one.
        self.cases = cases
        self.results = Results(by_id, store.records, axis)

    @classmethod
    def open(
        cls, cases: Path, reports: Path, globs: list[str], packages: Sequence[str] | None = None
    ) -> "Project":
        """Opens a project. A command that runs cases must pass `packages`, even if it is empty."""
        corpus = load_corpus(cases)
        selected = corpus.select(globs)
        if packages is not None:
            selected = with_own_code(selected, packages)
            corpus = Corpus(corpus.cases | selected.cases, corpus.problems | selected.problems)
        return cls(corpus, selected, Store(reports / "results"), reports, cases)

    @classmethod
    def of_case(cls, case: Case, reports: Path) -> "Project":
        corpus = Corpus({case.id: case}, {})
        return cls(corpus, corpus, Store(reports / "results"), reports)

    def only_case(self, name: str) -> Case:
        for problem in self.selected.problems.values():
            raise InputError(problem)
        case, *others = self.selected.cases.values()
        if others:
            raise InputError(f"'{name}' matches {', '.join(self.selected.cases)}. Name one case.")
        return case

    def update_results(self) -> None:
        """Reads the records stored since the last call. Only one thread may call this."""
        for record in self.store.records[len(self.results.records) :]:
            self.results.add(record)

    def verdicts(self, part: Corpus | None = None) -> list[Verdict]:
        self.update_results()
        return [self.results.verdict(case) for case in (part or self.selected).cases.values()]

    def workarounds(self, bug: Verdict) -> list[Verdict]:
        """Returns the verdicts of a bug's workarounds, whether or not they were selected."""
        cases = (case for case in self.corpus.cases.values() if case.workaround_for == bug.case.id)
        return list(map(self.results.verdict, cases))

    def before_edits(self, case: Case) -> Case:
        """The case as it was in its last attempt, so that those results count despite any edit."""
        last = max(self.results.attempts(case), key=lambda one: one.time, default=None)
        return replace(case, digest=last.script, dependencies=last.requirements) if last else case

    def check_reports(self) -> None:
        """Checks that the report can be written, so that a refusal comes before the run."""
        check_report_folder(self.reports, self.corpus.cases)

    def write_report(self) -> Path:
        """The report covers every case, whichever were selected."""
        # Jinja and Pygments are slow to import, and many commands write no report.
        from repromatrix.report.site import ReportContents, write_report

        problems = [*self.corpus.problems.values(), *self.store.damage]
        verdicts = self.verdicts(self.corpus)
        options = folder_options(self.cases, self.reports) if self.cases else None
        contents = ReportContents(verdicts, problems, self.news(verdicts), options)
        return write_report(self.reports, contents)

    def baseline(self) -> Baseline:
        return self._baseline(self.store.records, self.selected.cases)

    def _baseline(self, records: list[Record], ids: Iterable[str]) -> Baseline:
        """Judges each case as it last ran, so that an edit does not make its past news again."""
        attempts = sorted((r for r in records if isinstance(r, Attempt)), key=lambda r: r.time)
        scripts = {attempt.trial.case: attempt.script for attempt in attempts}
        current = {(attempt.trial.case, attempt.script) for attempt in attempts}
        cases = {
            name: case
            if (name, case.digest) in current
            else replace(case, digest=scripts.get(name, ""))
            for name, case in as_last_run(self.corpus.cases.values(), records).items()
        }
        results = self.results.with_only(cases, records)
        return baseline_of(results.verdict(cases[name]) for name in ids)

    def last_run_end(self) -> RunEnd:
        ends = (record for record in self.store.records if isinstance(record, RunEnd))
        return max(ends, key=lambda end: end.time, default=RunEnd(""))

    def end_run(self, unmeasured: tuple[str, ...] | None = None) -> None:
        """Marks where the next run's news starts, unless this one brought nothing.

        Only a night of the service says what it left unmeasured. Other runs pass that on.
        """
        last = self.last_run_end()
        unmeasured = last.unmeasured if unmeasured is None else unmeasured
        if self._tries_since(last.time) or unmeasured != last.unmeasured:
            self.store.add(RunEnd(now(), unmeasured))

    def news(self, verdicts: list[Verdict]) -> list[News] | None:
        """Returns what the last run with new results changed, or None if that was the first run."""
        since = next((end for end in reversed(self._run_ends()) if self._tries_since(end)), None)
        # The earlier runs of a script followed torch, or another range of the library.
        if since is None or self.results.axis != TORCH_AXIS:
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

"""`test`: a project's test suite, in place of a folder of cases."""

from dataclasses import replace
from pathlib import Path

from repromatrix.analysis.news import Baseline
from repromatrix.analysis.suite_results import SuiteResults
from repromatrix.analysis.verdict import Verdict
from repromatrix.backends.settings import BackendSettings
from repromatrix.cases.load import Corpus
from repromatrix.commands.planning import DEFAULT_MATRIX, NO_CELLS, Selection, plan_run
from repromatrix.commands.project import Project
from repromatrix.commands.runner import Runner
from repromatrix.commands.try_ import plan_try
from repromatrix.config import cache_root
from repromatrix.execute.progress import Progress
from repromatrix.model.case import Case
from repromatrix.model.errors import InputError
from repromatrix.model.records import Attempt
from repromatrix.model.suite import WHOLE_SUITE
from repromatrix.model.text import digest
from repromatrix.report.labels import file_stem
from repromatrix.report.news import baseline_of
from repromatrix.report.suite_site import write_suite_report
from repromatrix.schedule.plan import Options
from repromatrix.store.files import Store


def default_reports() -> Path:
    """In the cache, since a new folder in a checkout can break setuptools' search for packages."""
    folder = Path.cwd()
    return (
        cache_root() / "tries" / f"{file_stem(folder.name.lower())}-{digest(str(folder))[:8]}-tests"
    )


class SuiteProject(Project):
    """A run plans the whole suite as its one case. The verdicts are those of the tests."""

    results: SuiteResults

    def __init__(self, suite: Case, reports: Path) -> None:
        self.store = Store(reports / "results")
        self.reports = reports
        self.results = SuiteResults(suite, self.store.records)
        self.selected = Corpus({WHOLE_SUITE: suite}, {})
        self.corpus = Corpus(self.results.tests, {})

    def verdicts(self, part: Corpus | None = None) -> list[Verdict]:
        return super().verdicts(part or self.corpus)

    def whole(self) -> Verdict:
        (verdict,) = self.verdicts(self.selected)
        return verdict

    def write_report(self) -> Path:
        return write_suite_report(self.reports, self.whole(), self.verdicts(), self.store.damage)

    def baseline(self) -> Baseline:
        """The suite as it last ran, so that an edit does not make a known failure news again."""
        records, suite = self.store.records, self.results.suite
        runs = [r for r in records if isinstance(r, Attempt) and r.trial.case == WHOLE_SUITE]
        if last := max(runs, key=lambda run: run.time, default=None):
            suite = replace(suite, digest=last.script, dependencies=last.requirements)
        earlier = SuiteResults(suite, records)
        return baseline_of(map(earlier.verdict, earlier.tests.values()))


def plan_suite(
    project: SuiteProject,
    selection: Selection,
    backend: BackendSettings,
    options: Options,
    progress: Progress,
) -> tuple[Runner, list[str]]:
    """With no matrix, the versions are chosen as `try` chooses them. Also returns the problems."""
    has_matrix = selection.matrix or selection.profile or DEFAULT_MATRIX.exists()
    if not (has_matrix or selection.cells or selection.all_patches):
        return plan_try(project, selection, backend, options, progress), []
    runner, remarks = plan_run(project, selection, backend, options, progress)
    for note in [*project.store.damage, *remarks.lines()]:
        progress.note(note)
    if not runner.state.plan.cells:
        raise InputError(next(iter(remarks.problems), NO_CELLS))
    return runner, remarks.problems

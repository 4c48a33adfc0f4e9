"""`test`: a run whose one case is a project's test suite, and what that run fails on."""

from collections import defaultdict
from pathlib import Path

from repromatrix.analysis.news import Baseline
from repromatrix.analysis.suite_failures import failures_in, new_failures
from repromatrix.analysis.suite_results import SuiteRuns
from repromatrix.analysis.verdict import Verdict
from repromatrix.commands.gate import Gate
from repromatrix.commands.project import Project, tries_folder
from repromatrix.commands.request import REPRODUCES, Request
from repromatrix.commands.run import Run
from repromatrix.model.case import Case
from repromatrix.model.reason import Code
from repromatrix.model.text import listing
from repromatrix.model.verdict import Result
from repromatrix.privacy import masked
from repromatrix.privacy.secrets import hide_secrets
from repromatrix.report.labels import file_stem
from repromatrix.report.news import baseline_of


def default_reports() -> Path:
    """Returns a folder in the cache. One in the checkout could be mistaken for a package."""
    return Path(f"{tries_folder(file_stem(Path.cwd().name.lower()), '.')}-tests")


class SuiteGate(Gate):
    """A suite fails for its tests' failures, and with a baseline only for the new ones."""

    newly_broken = frozenset({REPRODUCES, "error"})

    def __init__(self, suite: Case, project: Project, request: Request) -> None:
        def stored() -> Baseline:
            # An edit must not make a known failure new.
            _, tests = SuiteRuns(project.before_edits(suite), project.results).verdicts()
            return baseline_of(tests)

        super().__init__(request, stored)

    def failures(self, run: Run, tests: list[Verdict]) -> dict[str, str]:
        """All that meets a condition, each with its reason."""
        found = self.news(tests)
        if REPRODUCES in self.request.fail_on:
            known: dict[str, list[str]] = defaultdict(list)
            for one in self.baseline.suite.cells if self.baseline else ():
                known[one.cell] += one.failures
            required = filter(self._is_required, run.results)
            failing = {whole.trial.cell.id: failures_in(whole, tests) for whole in required}
            # A baseline is a published document, in which a part of an id may be masked.
            for name, cells in new_failures(masked(failing, hide_secrets), known).items():
                found[name] = f"{'new' if self.request.baseline else 'fails'} in {listing(cells)}"
        if "error" in self.request.fail_on:
            found |= {trial.cell.id: why for trial, why in run.runner.errors.items()}
        return found

    def needs_result(self, run: Run) -> bool:
        """pytest's own failure, such as too little coverage, is no result.

        It may pass only where `failures` has compared it with a baseline.
        """
        is_compared = self.request.baseline and REPRODUCES in self.request.fail_on
        has_failed = any(whole.reason.code is Code.PYTEST_STOPPED for whole in run.results)
        return not (is_compared and has_failed)

    def _is_required(self, whole: Result) -> bool:
        """A version that the project rules out need not pass, unless --torch names it."""
        if whole.reason.code is not Code.NEEDS_TORCH:
            return whole.reason.code is not Code.NEEDS_PYTHON
        named = (one for one in self.request.selection.flags.torch if one.kind != "range")
        return any(one.admits(whole.torch) for one in named)

"""`test`: a run whose one case is a project's test suite, and what that run fails on."""

from collections import defaultdict
from pathlib import Path

from repromatrix.analysis.news import FAIL_ON_KINDS, Baseline, news_since
from repromatrix.analysis.suite_failures import failures_in, new_failures
from repromatrix.analysis.suite_results import SuiteRuns
from repromatrix.analysis.verdict import Verdict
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
from repromatrix.report.news import baseline_of, describe_news, read_baseline


def default_reports() -> Path:
    """Returns a folder in the cache. One in the checkout could be mistaken for a package."""
    return Path(f"{tries_folder(file_stem(Path.cwd().name.lower()), '.')}-tests")


class Gate:
    """Applies --fail-on and --baseline to a suite. Make it before the run, to see what is new."""

    def __init__(self, suite: Case, project: Project, request: Request) -> None:
        self._request = request
        self._conditions = request.fail_on or ({REPRODUCES, "error"} if request.baseline else set())
        self._baseline: Baseline | None = None
        if request.baseline:
            self._baseline = read_baseline(request.baseline)
        elif self._conditions.intersection(FAIL_ON_KINDS):
            # An edit must not make a known failure new.
            _, tests = SuiteRuns(project.before_edits(suite), project.results).verdicts()
            self._baseline = baseline_of(tests)

    def failures(self, run: Run, tests: list[Verdict]) -> dict[str, str]:
        """All that meets a condition, each with its reason."""
        news = news_since(self._baseline, tests) if self._baseline else []
        found = {one.case: describe_news(one) for one in news if one.kinds & self._conditions}
        if REPRODUCES in self._conditions:
            known: dict[str, list[str]] = defaultdict(list)
            for one in self._baseline.suite.cells if self._baseline else ():
                known[one.cell] += one.failures
            required = filter(self._is_required, run.results)
            failing = {whole.trial.cell.id: failures_in(whole, tests) for whole in required}
            # A baseline is a published document, in which a part of an id may be masked.
            for name, cells in new_failures(masked(failing, hide_secrets), known).items():
                found[name] = f"{'new' if self._request.baseline else 'fails'} in {listing(cells)}"
        if "error" in self._conditions:
            found |= {trial.cell.id: why for trial, why in run.runner.errors.items()}
        return found

    def needs_result(self, run: Run) -> bool:
        """pytest's own failure, such as too little coverage, is no result.

        It may pass only where `failures` has compared it with a baseline.
        """
        is_compared = self._request.baseline and REPRODUCES in self._conditions
        has_failed = any(whole.reason.code is Code.PYTEST_STOPPED for whole in run.results)
        return not (is_compared and has_failed)

    def _is_required(self, whole: Result) -> bool:
        """A version that the project rules out need not pass, unless --torch names it."""
        if whole.reason.code is not Code.NEEDS_TORCH:
            return whole.reason.code is not Code.NEEDS_PYTHON
        named = (one for one in self._request.selection.flags.torch if one.kind != "range")
        return any(one.admits(whole.torch) for one in named)

"""Writes a suite's report: the usual files, under an overview that counts what passes."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from repromatrix.analysis.suite_failures import failure_of_pytest, is_failure
from repromatrix.analysis.verdict import Verdict
from repromatrix.model.suite import WHOLE_SUITE
from repromatrix.model.verdict import MEASURED, Result
from repromatrix.report import suite
from repromatrix.report.document import as_json, status_document
from repromatrix.report.files import write_files
from repromatrix.report.junit import element_for, junit
from repromatrix.report.site import pages_of
from repromatrix.report.strips import columns_for, notable_versions
from repromatrix.report.suite_text import suite_markdown
from repromatrix.report.templating import render

# Under each verdict on each failure, this many tests get a row and a page of their own.
_TESTS_WITH_A_PAGE = 10
_MAX_PAGES = 300


def write_suite_report(
    folder: Path, whole: Verdict, tests: Sequence[Verdict], problems: Sequence[str]
) -> Path:
    findings, by_id = suite.suite_findings(whole, tests), {test.case.id: test for test in tests}
    listed = (
        name
        for failures in suite.sections_of(findings).values()
        for failure in failures
        for verdict in failure.verdicts
        for name in verdict.tests[:_TESTS_WITH_A_PAGE]
    )
    shown = {name: by_id[name] for name in list(dict.fromkeys(listed))[:_MAX_PAGES]}
    has_no_test_to_blame = any(_junit_element(whole, one) == "error" for one in whole.results)

    def files() -> Iterator[tuple[str, str]]:
        yield from pages_of(list(shown.values()))
        yield "status.json", as_json(status_document(tests, problems, suite=findings))
        yield "junit.xml", junit([*tests, whole] if has_no_test_to_blame else tests, _junit_element)
        yield "summary.md", suite_markdown(findings)
        columns = columns_for(notable_versions([whole, *shown.values()]))
        values = {"findings": findings, "whole": whole, "shown": shown, "problems": problems}
        yield "index.html", render("suite.html", **values, columns=columns)

    write_files(folder, shown, files())
    return folder / "index.html"


def _junit_element(verdict: Verdict, result: Result) -> str | None:
    """Whatever fails in pytest is red here, though for a script it would be no evidence."""
    if verdict.case.id == WHOLE_SUITE:
        is_ruled_out = verdict.case.unmet_requirement(result.trial.cell)
        if failure_of_pytest(result) and not is_ruled_out:
            return "error"
    elif is_failure(result):
        return "failure" if result.outcome in MEASURED else "error"
    return element_for(verdict, result)

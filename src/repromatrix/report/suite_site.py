"""Writes a suite's report: the usual files, under an overview that counts what passes."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from repromatrix.analysis.verdict import Verdict
from repromatrix.report import suite
from repromatrix.report.document import as_json
from repromatrix.report.files import write_files
from repromatrix.report.junit import junit
from repromatrix.report.site import pages_of
from repromatrix.report.strips import columns_for, notable_versions
from repromatrix.report.suite_text import suite_markdown
from repromatrix.report.templating import templates

# Under each verdict on each failure, this many tests get a row and a page of their own.
_TESTS_WITH_A_PAGE = 10
_MAX_PAGES = 300


def write_suite_report(
    folder: Path, whole: Verdict, tests: Sequence[Verdict], problems: Sequence[str]
) -> Path:
    document = suite.suite_document(whole, tests, problems)
    findings, by_id = document["suite"], {test.case.id: test for test in tests}
    listed = (
        name
        for key in suite.TITLES
        for failure in findings[key]
        for verdict in failure["verdicts"]
        for name in verdict["tests"][:_TESTS_WITH_A_PAGE]
    )
    shown = {name: by_id[name] for name in list(dict.fromkeys(listed))[:_MAX_PAGES]}

    def files() -> Iterator[tuple[str, str]]:
        yield from pages_of(list(shown.values()))
        yield "status.json", as_json(document)
        yield "junit.xml", junit(list(tests))
        yield "summary.md", suite_markdown(findings)
        page = templates().get_template("suite.html")
        columns = columns_for(notable_versions([whole, *shown.values()]))
        values = {"findings": findings, "whole": whole, "shown": shown, "problems": problems}
        yield "index.html", page.render(values, columns=columns, suite=suite)

    write_files(folder, shown, files())
    return folder / "index.html"

"""A suite's findings for the terminal, and as Markdown."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from repromatrix.model.text import printable
from repromatrix.model.verdict import Outcome
from repromatrix.report.labels import SYMBOLS
from repromatrix.report.markdown import as_text
from repromatrix.report.schema import FailurePart, SuitePart
from repromatrix.report.suite import count_line, headline, sections_of, specifier_line, xfail_marks
from repromatrix.report.terminal import STYLES

_MAX_FAILURES = 20
_MAX_TESTS = 5
# A job summary may be 1 MiB.
_MAX_MARKS_IN_MARKDOWN = 100


def _some(tests: Sequence[str]) -> list[str]:
    rest = len(tests) - _MAX_TESTS
    return [*(name[:300] for name in tests[:_MAX_TESTS]), *[f"and {rest} more"] * (rest > 0)]


def _outline(failures: list[FailurePart]) -> Iterator[tuple[int, str]]:
    """Each line with its depth: the failure, what is known of it, and its tests."""
    for failure in failures[:_MAX_FAILURES]:
        yield 0, failure.failure
        for verdict in failure.verdicts[:_MAX_FAILURES]:
            yield 1, verdict.summary
            yield from ((2, name) for name in _some(verdict.tests))
    if rest := failures[_MAX_FAILURES:]:
        yield 0, f"The report has {len(rest)} more failures."


def findings_lines(findings: SuitePart) -> Iterator[Text]:
    yield Text(f"\n{headline(findings)} between torch versions.", "bold")
    for title, failures in sections_of(findings).items():
        yield Text(f"\n{title}", "bold")
        for depth, line in _outline(failures):
            yield Text("  " * (depth + 1) + printable(line), ("red", "", "dim")[depth])
    yield Text(f"\n{count_line(findings)}")
    for cell in findings.cells:
        outcome = Outcome(cell.outcome)
        mark = Text(SYMBOLS[outcome], STYLES[outcome])
        yield Text.assemble("  ", mark, f" {cell.cell}: {cell.reason}")


def advice_lines(findings: SuitePart) -> Iterator[Text]:
    yield Text(f"\n{printable(specifier_line(findings))}", "bold")
    yield from map(Text, findings.notes)
    if marks := xfail_marks(findings):
        yield Text("\nTo expect each dated failure, put its mark on its tests:", "bold")
    for mark, tests in marks.items():
        yield from (Text(f"# {printable(name)}", "dim") for name in _some(tests))
        yield Text(mark)


def suite_markdown(findings: SuitePart) -> str:
    lines = [f"## Test suite: {headline(findings)}", ""]
    for title, failures in sections_of(findings).items():
        items = [f"{'  ' * depth}- {as_text(line)}" for depth, line in _outline(failures)]
        lines += [f"### {title}", "", *items, ""]
    lines += [count_line(findings), "", "| Cell | Tests |", "|---|---|"]
    lines += [f"| {as_text(one.cell)} | {as_text(one.reason)} |" for one in findings.cells]
    lines += ["", f"**{as_text(specifier_line(findings))}**", ""]
    lines += [as_text(note) for note in findings.notes]
    for mark, tests in list(xfail_marks(findings).items())[:_MAX_MARKS_IN_MARKDOWN]:
        # Indented, since a test's own text could close a fence.
        names = (f"    # {' '.join(printable(name).split())}" for name in _some(tests))
        lines += ["", *names, f"    {mark}"]
    return "\n".join(lines) + "\n"

"""A suite's findings as one document, which the terminal, the page and the Markdown all render."""

import json
import shlex
from collections import defaultdict
from collections.abc import Sequence

from repromatrix.analysis.suite import (
    Kind,
    Support,
    failing_ranges,
    fails_whatever_the_torch,
    kind_of,
    support_of,
)
from repromatrix.analysis.suite_failures import failures_in, is_failure
from repromatrix.analysis.verdict import Verdict
from repromatrix.judge.suite import across_tests
from repromatrix.model.case import Case
from repromatrix.model.reason import Code, Reason
from repromatrix.model.text import count, first_line, listing
from repromatrix.model.verdict import SHOWS_BUG, Outcome, Result
from repromatrix.privacy import publishable
from repromatrix.report.reasons import describe_reason
from repromatrix.report.schema import FailurePart, SuiteCellPart, SuitePart, TestsPart
from repromatrix.report.summary import summarise
from repromatrix.report.wording import describe_untested, sentence, where

# The kinds of tests that are listed, in the order in which they are. The others are only counted.
_TITLES = {
    Kind.CHANGED: "What changed between torch versions",
    Kind.VARIES: "Tests that are flaky, or differ between Pythons, devices or machines",
    Kind.FAILS_AFTER_OTHERS: "Tests that fail only after others",
    Kind.NEVER_PASSES: "Tests that fail on every version that runs them",
    Kind.NO_VERDICT: "Tests that the machine or the network failed",
}


def suite_findings(whole: Verdict, tests: Sequence[Verdict]) -> SuitePart:
    by_kind: dict[Kind, list[Verdict]] = {kind: [] for kind in Kind}
    for test in tests:
        by_kind[kind_of(test, whole)].append(test)
    support = support_of(whole, tests)
    cells = [
        SuiteCellPart(
            cell=one.trial.cell.id,
            outcome=one.outcome.value,
            reason=_text(one.reason),
            ran=bool(one.evidence),
            failures=failures_in(one, tests),
        )
        for one in whole.results
    ]
    return SuitePart(
        counts={kind.value: len(some) for kind, some in by_kind.items()},
        selection=_selection(whole.case),
        cells=cells,
        specifier=support.specifier,
        untested=[*support.untested],
        notes=_notes(whole, support, by_kind),
        **{kind.value: _failures(by_kind[kind]) for kind in _TITLES},
    )


def sections_of(findings: SuitePart) -> dict[str, list[FailurePart]]:
    """The failures under each title that has any."""
    sections = {title: getattr(findings, kind.value) for kind, title in _TITLES.items()}
    return {title: failures for title, failures in sections.items() if failures}


def _selection(case: Case) -> str | None:
    """The arguments of `test` that may have left tests out. Any of pytest's own can."""
    assert case.suite
    words = [*case.suite.paths, *(f"--case={glob}" for glob in case.suite.globs), *case.arguments]
    words += [f"--env={name}={text}" for name, text in case.variables if name == "PYTEST_ADDOPTS"]
    # Quoting could split a secret, so the words are masked first.
    return shlex.join(map(publishable, words)) or None


def _text(reason: Reason) -> str:
    return publishable(first_line(describe_reason(reason), 300))


def _failures(tests: list[Verdict]) -> list[FailurePart]:
    """Groups tests by failure, commonest first. A test that fails in two ways is under both."""
    words: dict[object, str] = {}
    groups: dict[object, dict[tuple[str, str | None], list[str]]] = defaultdict(dict)
    for test in tests:
        by_failure = defaultdict(list)
        for result in filter(is_failure, test.results):
            by_failure[_key_of(result)].append(result)
        for key, results in by_failure.items():
            reason = results[-1].reason
            inner = reason.data.get("failure")
            words.setdefault(key, _text(inner if isinstance(inner, Reason) else reason))
            groups[key].setdefault(_history(test, results), []).append(test.case.id)
    return [
        FailurePart(
            failure=words[key],
            verdicts=[
                TestsPart(summary=publishable(summary), xfail=xfail, tests=ids)
                for (summary, xfail), ids in groups[key].items()
            ],
        )
        for key in sorted(groups, key=lambda key: -sum(map(len, groups[key].values())))
    ]


def _key_of(result: Result) -> object:
    return across_tests(result.signature) if result.signature else describe_reason(result.reason)


def _history(test: Verdict, failures: list[Result]) -> tuple[str, str | None]:
    """What is known of one way in which a test fails, and the mark that expects it."""
    if any(result.outcome in SHOWS_BUG for result in failures):
        return summarise(test), _xfail(test, failures[-1])
    versions = {result.torch for result in failures}
    points = list({result.torch: result for result in test.results}.values())
    clauses = [f"fails in this way {where(points, lambda point: point.torch in versions)}"]
    if all(result.reason.code is Code.FAILS_AFTER_OTHERS for result in failures):
        clauses.append("passes alone")
    return sentence(clauses), None


def _xfail(test: Verdict, failure: Result) -> str | None:
    """Writes an xfail mark. Only `>=` and `<` compare rightly with a version such as 2.8.0+cpu."""
    reports = failure.evidence.reports if failure.evidence else ()
    # With neither an exception nor an ending, it is a strict xfail that passed.
    can_be_expected = all((one.links or one.ending) and not one.is_collector for one in reports)
    if not (failing_ranges(test) and can_be_expected):
        return None
    conditions = [
        " ".join(filter(None, [low and f'"{low}" <=', "torch.__version__", high and f'< "{high}"']))
        if high
        else f'torch.__version__ >= "{low}"'
        for low, high in failing_ranges(test)
    ]
    reason = json.dumps(first_line(_text(failure.reason), 80), ensure_ascii=False)
    # A project can make marks strict by default, which would fail the parameters that pass.
    arguments = f"{' or '.join(conditions)}, reason={reason}, strict=False"
    if not any(report.ending for report in reports):
        return f"@pytest.mark.xfail({arguments})"
    # A crash or a hang would take the whole run with it. The other parameters should still run.
    mark = f"pytest.mark.xfail({arguments}, run=False)"
    return f"pytest.param(..., marks={mark})" if test.case.id.endswith("]") else f"@{mark}"


def _notes(whole: Verdict, support: Support, by_kind: dict[Kind, list[Verdict]]) -> list[str]:
    notes = []
    if support.specifier:
        known = {*whole.releases, *support.admitted}
        notes.append(describe_untested(support.specifier, support.untested, known))

    all_tests = [test for some in by_kind.values() for test in some]
    counted = [test for test in all_tests if not fails_whatever_the_torch(test, whole)]
    rest, unchanged = support_of(whole, counted), len(all_tests) - len(counted)
    has_rest = by_kind[Kind.CHANGED] or by_kind[Kind.PASSES]
    if has_rest and rest.specifier and rest.specifier != support.specifier:
        notes.append(
            f"Apart from {count(unchanged, 'failing test')} that no change of torch explains, "
            f"it passes on {rest.specifier}."
        )

    skipped = defaultdict(set)
    for test in (*by_kind[Kind.SKIPPED], *by_kind[Kind.CHANGED]):
        passing = {result.torch for result in test.results if result.outcome is Outcome.PASSES}
        for version in set(support.admitted) - set(support.untested) - passing if passing else ():
            skipped[version].add(test.case.id)
    if skipped:
        versions = listing(sorted(skipped))
        tests = count(len(set().union(*skipped.values())), "test")
        notes.append(f"On {versions}, it leaves out {tests} that other versions pass.")
    return notes


def headline(findings: SuitePart) -> str:
    counts = findings.counts
    return f"{counts[Kind.CHANGED.value]} of {count(sum(counts.values()), 'test')} changed"


def count_line(findings: SuitePart) -> str:
    passing, skipped = (findings.counts[kind.value] for kind in (Kind.PASSES, Kind.SKIPPED))
    ran = [cell.ran for cell in findings.cells]
    cells = "everywhere" if all(ran) else f"where the suite ran, in {sum(ran)} of {len(ran)} cells"
    text = f"{count(passing, 'test')} {'passes' if passing == 1 else 'pass'} {cells}."
    return text + (f" Skipped or not run in at least one cell: {skipped}." if skipped else "")


def passes_on(findings: SuitePart) -> str:
    """The words before the specifier."""
    if findings.selection:
        return f"The selected tests ({findings.selection}) pass on"
    return "The whole suite passes on"


def specifier_line(findings: SuitePart) -> str:
    return f"{passes_on(findings)} {findings.specifier or 'no release that was tested.'}"


def xfail_marks(findings: SuitePart) -> dict[str, list[str]]:
    """The tests that each mark is for."""
    marks: dict[str, list[str]] = defaultdict(list)
    for failure in findings.changed:
        for verdict in failure.verdicts:
            if verdict.xfail:
                marks[verdict.xfail] += verdict.tests
    return marks

"""Results as JUnit XML: a suite for each case, and a test for each of its cells."""

from collections import Counter
from xml.etree import ElementTree

from repromatrix.model.cell import describe_pins
from repromatrix.model.verdict import Outcome, Verdict
from repromatrix.privacy import publishable
from repromatrix.report.cells import applicable

# What is no evidence either way is skipped, so that it counts neither as green nor as the bug.
_ELEMENTS = {
    Outcome.REPRODUCES: "failure",
    Outcome.FLAKY: "failure",
    Outcome.ERROR: "error",
    Outcome.FAILS_DIFFERENTLY: "skipped",
    Outcome.UNSUPPORTED: "skipped",
    Outcome.NOT_RUN: "skipped",
}


def junit(verdicts: list[Verdict]) -> str:
    root = ElementTree.Element("testsuites", name="repromatrix")
    totals: Counter[str | None] = Counter()
    for verdict in verdicts:
        name, results = publishable(verdict.case.id), applicable(verdict)
        counts = Counter(_ELEMENTS.get(result.outcome) for result in results)
        suite = ElementTree.SubElement(root, "testsuite", {"name": name, **_counts(counts)})
        totals += counts
        for result in results:
            cell = f"{result.trial.cell.id} {describe_pins(result.trial.vary)}".strip()
            seconds = result.evidence.ending.seconds if result.evidence else 0
            test = ElementTree.SubElement(
                suite, "testcase", classname=name, name=publishable(cell), time=f"{seconds:.3f}"
            )
            if tag := _ELEMENTS.get(result.outcome):
                reason = publishable(result.reason)
                ElementTree.SubElement(test, tag, type=result.outcome.value, message=reason)
    root.attrib |= _counts(totals)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _counts(counts: Counter[str | None]) -> dict[str, str]:
    names = {"failures": "failure", "errors": "error", "skipped": "skipped"}
    return {"tests": str(counts.total())} | {key: str(counts[tag]) for key, tag in names.items()}

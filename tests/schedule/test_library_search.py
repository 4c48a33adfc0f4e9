"""A search along a library with no symptom given: which failure it takes for the bug."""

import re
from dataclasses import replace
from unittest.mock import Mock

import pytest

from repromatrix.analysis.constraint import find_constraint
from repromatrix.analysis.results import Results
from repromatrix.model.axis import LibraryAxis
from repromatrix.model.cell import Cell
from repromatrix.report.site import ReportContents, write_report
from repromatrix.schedule.bisect import Bisection, bisect
from repromatrix.schedule.plan import Options, Plan
from repromatrix.schedule.state import RunState
from repromatrix.schedule.target import SearchTarget
from support.records import ENDINGS, PLATFORM, make_case, observe, raising

CELL = Cell("2.10.0", "3.11", "cpu")
CASE = replace(make_case(settings=""), reported=CELL.torch)
KINDS = ENDINGS | {
    "A": raising("AttributeError", "module 'lib' has no attribute 'works'"),
    "I": raising("ImportError", "cannot import name 'works' from 'lib'"),
    "K": raising("TypeError", "work() got an unexpected keyword argument 'fast'"),
    "0": raising("AttributeError", "'NoneType' object has no attribute 'shape'"),
}


def searched(truth):
    """The verdict of a search, where each letter of `truth` is how one version ends."""
    axis = LibraryAxis("lib", tuple(f"1.{n}" for n in range(len(truth))), CELL)
    results = Results({CASE.id: CASE}, [], axis)
    inventory = Mock(concrete_build=lambda build, torch: build)
    state = RunState(Plan((CASE,), (CELL,), PLATFORM, Options(1, 1)), results, inventory)
    target = SearchTarget(CASE, CELL.python, (CELL.cuda,), (), axis)
    while jobs := bisect(state, Bisection(target, list(axis.versions.values()), [])):
        (job,) = jobs
        kind = truth[axis.pins.index(axis.version_of(job.trial).pin)]
        state.start(jobs)
        for _ in range(3):
            results.add(observe(CELL.torch, KINDS[kind], CASE, vary=job.trial.vary))
        state.finish(job)
    return results.verdict(CASE)


@pytest.mark.parametrize(
    ("truth", "changes"),
    [
        ("RRRPP", ["fixed 1.3"]),
        ("00PPP", ["fixed 1.2"]),
        # Old releases lack a name or an argument, which is not the bug.
        ("APPRP", ["regressed 1.3", "fixed 1.4"]),
        ("IKRRP", ["fixed 1.4"]),
        ("AKPPR", ["regressed 1.4"]),
        ("APPPP", []),
        # A name that a release has dropped is the bug.
        ("PPPAA", ["regressed 1.3"]),
        ("KPIPP", ["regressed 1.2", "fixed 1.3"]),
        # Of two other failures, it would be a guess which is the bug.
        ("DPPRP", []),
    ],
)
def test_it_dates_the_scripts_bug_and_nothing_else(truth, changes):
    (timeline,) = searched(truth).timelines
    assert [f"{one.kind} {one.after.version.pin}" for one in timeline.changes] == changes
    assert all(change.exact and change.firm for change in timeline.changes)


def test_a_fix_in_a_library_gives_no_constraint_on_torch():
    assert find_constraint([searched("RP")]).specifier is None


def test_the_pages_have_a_column_for_each_version_of_the_library(tmp_path):
    overview = write_report(tmp_path, ReportContents([searched("RRPPP")])).read_text()
    page = (tmp_path / "pages/bug.html").read_text()
    marks = re.findall(r'<i class="([^"]*)" title="([^"]*)"', overview)
    assert {("r", "lib 1.1"), ("p change", "lib 1.2"), ("p", "lib 1.4")} <= set(marks)
    assert re.findall(r'<th scope="col" title="[^"]*" id="change">(.*?)<', page) == ["1.2"]
    assert "Results by lib version" in overview
    assert "releases/" not in overview + page

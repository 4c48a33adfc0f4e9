"""The rules for a test suite, on made-up runs of pytest, and the readers of its project."""

from dataclasses import replace

import pytest
from packaging.version import Version

from repromatrix.analysis.suite_results import SuiteResults
from repromatrix.cases.checkout import read_checkout
from repromatrix.cases.pyproject import read_pyproject, read_requirements
from repromatrix.matrix.releases import tabled_releases
from repromatrix.model.case import Case, Suite
from repromatrix.model.errors import InputError
from repromatrix.model.records import Ending, ExceptionInfo, PlanRecord, PytestReport
from repromatrix.model.suite import WHOLE_SUITE, attempt_of_test
from repromatrix.report.suite import suite_findings, xfail_marks
from repromatrix.report.suite_site import write_suite_report
from support.records import PLATFORM, observe

SUITE = Case(WHOLE_SUITE, "", "digest", suite=Suite())
TEST = "tests/test_it.py::test_it"


def failure(message, statement="assert works"):
    link = ExceptionInfo(("AssertionError",), message, statement=statement)
    return PytestReport(TEST, "failed", links=(link,))


REPORTS = {
    "P": PytestReport(TEST, "passed"),
    "S": PytestReport(TEST, "skipped"),
    "F": failure("assert 'one' == 'two'"),
    "G": failure("assert 'three' == 'two'"),
    "O": failure("assert 'one' == 'two'", statement="assert other"),
    "E": failure("No working C++ compiler"),
    "T": PytestReport(TEST, "failed", ending=Ending(120, stopped_by="time")),
    "C": PytestReport("tests/test_it.py", "failed", True, links=failure("no import").links),
}


def run(torch, *reports):
    return observe(torch, "P", SUITE, reports=reports)


def results_of(text):
    """`2.8.0:Fpp` is a failure in the suite, and then two passes alone."""
    records = [PlanRecord("2026", PLATFORM, (), tuple(tabled_releases()))]
    for torch, letters in (word.split(":") for word in text.split()):
        for letter in letters:
            report = replace(REPORTS[letter.upper()], is_alone=letter.islower())
            whole = run(torch, PytestReport("tests/test_other.py::test", "passed"), report)
            records.append(attempt_of_test(whole, report) if report.is_alone else whole)
    return SuiteResults(SUITE, records)


def findings_of(text):
    results = results_of(text)
    return suite_findings(results.verdict(SUITE), [*map(results.verdict, results.tests.values())])


@pytest.mark.parametrize(
    ("text", "outcomes", "status", "in_doubt"),
    [
        ("2.7.1:P 2.8.0:P", "passes passes", "not-reproduced", False),
        ("2.7.1:Ppp 2.8.0:Fgf", "passes reproduces", "regressed", False),
        # Only attempts alone confirm.
        ("2.7.1:PPP 2.8.0:FFF", "passes reproduces", "regressed", True),
        ("2.7.1:O 2.8.0:F", "fails-differently reproduces", "open", False),
        ("2.7.1:Fff 2.8.0:S", "reproduces not-run", "open", False),
        ("2.7.1:Fff 2.8.0:C", "reproduces not-run", "open", False),
        ("2.7.1:Ppp 2.8.0:Fpp", "passes fails-differently", "not-reproduced", False),
        ("2.7.1:Ppp 2.8.0:Tpp", "passes fails-differently", "not-reproduced", False),
        ("2.7.1:Ppp 2.8.0:Fpf", "passes flaky", "flaky", False),
        # It needs what another test leaves behind, so its change cannot be confirmed.
        ("2.7.1:Poo 2.8.0:Foo", "passes reproduces", "regressed", True),
        # A failure that needs other tests is not the symptom, though it is the newest.
        ("2.7.1:Fff 2.8.0:Ppp 2.9.1:Opp", "reproduces passes fails-differently", "fixed", False),
        ("2.7.1:P 2.8.0:E", "passes error", "not-reproduced", False),
    ],
)
def test_a_tests_verdict(text, outcomes, status, in_doubt):
    results = results_of(text)
    verdict = results.verdict(results.tests[TEST])
    assert [result.outcome for result in verdict.results] == outcomes.split()
    assert (verdict.status, verdict.is_in_doubt) == (status, in_doubt)


def test_a_pass_over_the_suite_is_not_reused_if_the_machine_failed_a_test():
    results = results_of("2.7.1:F 2.8.0:E")
    assert [bool(one.later_error) for one in results.verdict(SUITE).results] == [False, True]


@pytest.mark.parametrize(
    ("text", "specifier"),
    [
        ("2.7.1:P 2.8.0:P", "torch>=2.7.1"),
        ("2.7.1:F 2.10.0:P", "torch>=2.10.0"),
        ("2.7.1:P 2.10.0:F", "torch>=2.7.1,<2.8.0"),
        ("2.7.1:P 2.8.0:C 2.9.0:P", "torch>=2.7.1,!=2.8.*"),
        ("2.7.1:S 2.8.0:P", "torch>=2.7.1"),
        ("2.7.1:P 2.8.0:E", "torch>=2.7.1,<2.8.0"),
        ("2.16.0:P 2.17.0.dev20261220:F", "torch>=2.16.0,<=2.16.0"),
        ("2.16.0:P 2.17.0.dev20261220:F 2.17.0.dev20261221:P", "torch>=2.16.0"),
        ("2.7.1:F 2.8.0:F", None),
    ],
)
def test_the_specifier_admits_no_release_that_fails_or_borders_on_one(text, specifier):
    assert findings_of(text)["specifier"] == specifier


class TorchVersion(str):
    """Compares as torch's own class of that name does."""

    def __lt__(self, other):
        return Version(self) < Version(other)

    def __ge__(self, other):
        return Version(self) >= Version(other)


@pytest.mark.parametrize(
    "text",
    [
        "2.8.0:Fff 2.9.0:Ppp 2.10.0:P",
        "2.8.0:P 2.9.1:Ppp 2.10.0:Fff",
        "2.7.1:Fff 2.8.0:Ppp 2.9.0:Fff 2.9.1:Fff 2.10.0:Ppp",
        "2.16.0:Ppp 2.17.0.dev20261220:Fff",
    ],
)
def test_the_xfail_mark_holds_exactly_where_the_test_failed(text):
    (mark,) = xfail_marks(findings_of(text))
    for version, letters in (word.split(":") for word in text.split()):
        torch = type("torch", (), {"__version__": TorchVersion(f"{version}+cpu")})
        made = eval(mark.removeprefix("@"), {"pytest": pytest, "torch": torch})
        assert made.args == (letters[0] == "F",), version


def test_a_change_that_is_not_confirmed_gets_no_mark():
    assert not xfail_marks(findings_of("2.7.1:F 2.8.0:P"))


def test_the_report_counts_what_passes_and_keeps_a_tests_text_as_text(tmp_path):
    names = [f"test_it.py::test[<b>{n}]" for n in range(30)]
    passing = [PytestReport(f"test_it.py::quiet[{n}]", "passed") for n in range(100)]
    runs = [
        run("2.7.1", *passing, *(replace(failure("<script>"), id=name) for name in names)),
        run("2.8.0", *passing, *(PytestReport(name, "passed") for name in names)),
    ]
    results = SuiteResults(SUITE, runs)
    tests = [*map(results.verdict, results.tests.values())]
    for _ in range(2):
        page = write_suite_report(tmp_path, results.verdict(SUITE), tests, []).read_text()
    assert "100 tests pass everywhere" in page
    assert "test[&lt;b&gt;29]" in page
    assert ("quiet" in page, "<b>0" in page, page.count("<script>")) == (False, False, 1)
    assert len(list(tmp_path.glob("pages/*"))) == 10


def test_groups_and_requirement_files_follow_their_includes(tmp_path):
    project, needs = tmp_path / "pyproject.toml", tmp_path / "needs.txt"
    project.write_text(
        '[dependency-groups]\nUnit_Tests = ["a>=1", {include-group = "base"}]\nbase = ["b"]\n'
        'loop = [{include-group = "loop"}]'
    )
    assert [*read_pyproject(project).group("unit-tests")] == ["a>=1", "b"]
    with pytest.raises(InputError, match="includes itself"):
        [*read_pyproject(project).group("loop")]

    (tmp_path / "more.txt").write_text("b==2 \\\n  --hash=sha256:00\n")
    needs.write_text("--index-url https://host.test\n-r more.txt\n-e .[gpu]\nc  # why\n")
    assert [*read_requirements(needs)] == ["b==2", ".[gpu]", "c"]


def test_a_checkout_is_read_without_what_tools_made_or_links_lead_out_to(tmp_path):
    kept = [".coveragerc", "run.sh", "tests/build/data.txt"]
    made = ["build/a.py", ".git/HEAD", "env/pyvenv.cfg", "a.egg-info/PKG-INFO", "out/index.html"]
    project = tmp_path / "project"
    for name in [*kept, *made, "../secret"]:
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text("")
    (project / "run.sh").chmod(0o755)
    (project / "link").symlink_to(tmp_path / "secret")
    (project / "tests/loop").symlink_to(project)
    files, executables = read_checkout(project, ["."], project / "out")
    assert ([name for name, _ in files], executables) == (kept, ["run.sh"])

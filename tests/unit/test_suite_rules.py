"""The rules for a test suite, on synthetic runs of pytest, and the readers of its project."""

from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
from packaging.version import Version

from repromatrix.analysis.results import Results
from repromatrix.analysis.suite_failures import new_failures
from repromatrix.analysis.suite_results import SuiteRuns
from repromatrix.cases.checkout import read_checkout
from repromatrix.cases.pyproject import read_pyproject
from repromatrix.cases.schema import UvTable
from repromatrix.cases.sources import uv_sources
from repromatrix.commands.request import Request
from repromatrix.commands.suite import SuiteGate
from repromatrix.execute.suite_run import as_editable
from repromatrix.matrix.releases import tabled_releases
from repromatrix.model.case import Case, Suite
from repromatrix.model.errors import InputError
from repromatrix.model.observations import ExceptionInfo
from repromatrix.model.records import Ending, PlanRecord, PytestReport
from repromatrix.model.suite import WHOLE_SUITE, attempt_of_test
from repromatrix.report.suite import specifier_line, suite_findings, xfail_marks
from repromatrix.report.suite_site import write_suite_report
from support.records import PLATFORM, observe

SUITE = Case(WHOLE_SUITE, "", "digest", suite=Suite())
TEST = "tests/test_it.py::test_it"


def failure(message, line=1, name="AssertionError"):
    link = ExceptionInfo((name,), message, statement="assert same(")
    return PytestReport(TEST, "failed", links=(link,), places=(f"tests/test_it.py:{line}",))


REPORTS = {
    "P": PytestReport(TEST, "passed"),
    "S": PytestReport(TEST, "skipped"),
    "F": failure("assert 'one' == 'two'"),
    "G": failure("assert 'three' == 'two'"),
    "O": failure("assert 'one' == 'two'", line=2),
    "R": failure("DID NOT RAISE <class 'ValueError'>", name="Failed"),
    "Q": failure("DID NOT RAISE <class 'ValueError'>", line=2, name="Failed"),
    "M": replace(failure("assert 1 == 2"), text='    raise RuntimeError("CUDA out of memory.")'),
    "N": replace(failure("assert 1 == 2"), output="No space left on device"),
    "X": PytestReport(TEST, "xfailed", text="CUDA out of memory on small GPUs"),
    "U": PytestReport(TEST, "failed", text="[XPASS(strict)]"),
    "K": PytestReport(TEST, "failed", ending=Ending(1, signal="SIGSEGV")),
    "E": failure("No working C++ compiler"),
    "T": PytestReport(TEST, "failed", ending=Ending(120, stopped_by="time")),
    "C": PytestReport("tests/test_it.py", "failed", True, links=failure("no import").links),
}


def run(torch, *reports, python="3.11"):
    return observe(torch, "P", SUITE, python, reports=reports)


def verdicts_in(records):
    return SuiteRuns(SUITE, Results({WHOLE_SUITE: SUITE}, records)).verdicts()


def verdicts_of(text, name=TEST, ending=None):
    """`2.8.0:Fpp` is a failure in the suite, and then two passes alone. A Python may follow."""
    records = [PlanRecord("2026", PLATFORM, (), tuple(tabled_releases()))]
    for torch, letters, python, *_ in (f"{word}:3.11".split(":") for word in text.split()):
        for letter in letters:
            report = replace(REPORTS[letter.upper()], is_alone=letter.islower())
            report = replace(report, id=report.id.replace(TEST, name))
            other = PytestReport("tests/test_other.py::test", "passed")
            whole = run(torch, other, report, python=python)
            whole = replace(whole, ending=ending or whole.ending)
            records.append(attempt_of_test(whole, report) if report.is_alone else whole)
    return verdicts_in(records)


def findings_of(text, name=TEST):
    return suite_findings(*verdicts_of(text, name))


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
        ("2.7.1:Q 2.8.0:R", "fails-differently reproduces", "open", False),
        # What a test prints can show a fault of the machine. Its source and its marks cannot.
        ("2.7.1:P 2.8.0:N", "passes error", "not-reproduced", False),
        ("2.7.1:X 2.8.0:M", "not-run reproduces", "open", False),
    ],
)
def test_a_tests_verdict(text, outcomes, status, in_doubt):
    (verdict,) = (test for test in verdicts_of(text)[1] if test.case.id == TEST)
    assert [result.outcome for result in verdict.results] == outcomes.split()
    assert (verdict.status, verdict.is_in_doubt) == (status, in_doubt)


@pytest.mark.parametrize(
    ("text", "kind", "is_excused"),
    [
        ("2.7.1:X 2.8.0:U", "changed", False),
        ("2.7.1:S 2.8.0:F", "never_pass", False),
        ("2.7.1:O 2.8.0:F", "never_pass", True),
        ("2.7.1:Fpp 2.8.0:Fpp", "fail_after_others", True),
        ("2.7.1:Fpp 2.8.0:P", "fail_after_others", False),
        ("2.8.0:F", "never_pass", False),
        ("2.8.0:Ppp 2.8.0:Fff:3.13", "vary", False),
        ("2.8.0:Fpf", "vary", False),
        ("2.7.1:P 2.8.0:Fpf", "vary", False),
    ],
)
def test_a_failure_is_blamed_on_torch_or_excused_only_on_evidence(text, kind, is_excused):
    findings = findings_of(text)
    assert findings.counts[kind] == 1
    assert any("Apart from" in note for note in findings.notes) == is_excused


def test_tests_share_a_failure_by_its_message_or_else_by_its_last_place():
    reports = [
        failure("assert 1 == 2"),
        failure("assert 1 == 2", line=2),
        replace(failure("assert 3 == 4"), places=("tests/test_it.py:9", "tests/test_it.py:1")),
        failure("wrong shape", line=3),
        failure("wrong shape", line=4),
    ]
    whole = run("2.8.0", *(replace(one, id=str(n)) for n, one in enumerate(reports)))
    failures = suite_findings(*verdicts_in([whole])).never_pass
    assert [one.verdicts[0].tests for one in failures] == [["0", "2"], ["3", "4"], ["1"]]


def test_a_pass_over_the_suite_is_not_reused_if_the_machine_failed_a_test():
    whole, _ = verdicts_of("2.7.1:F 2.8.0:E")
    assert [one.outcome for one in whole.results] == ["reproduces", "error"]


@pytest.mark.parametrize(
    ("text", "specifier"),
    [
        ("2.7.1:P 2.8.0:P", "torch>=2.7.1"),
        ("2.0.0:P", "torch>=2.0.0"),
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
    assert findings_of(text).specifier == specifier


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


def test_a_mark_covers_the_untested_releases_inside_a_change():
    (mark,) = xfail_marks(findings_of("2.7.1:Ppp 2.9.0:Fff 2.11.0:Ppp"))
    assert '("2.8.0" <= torch.__version__ < "2.11.0",' in mark


def test_a_mark_does_no_harm_to_the_parameters_that_pass():
    (mark,) = xfail_marks(findings_of("2.7.1:Ppp 2.8.0:Fff", f"{TEST}[2]"))
    assert mark.startswith("@")
    assert mark.endswith("strict=False)")
    (mark,) = xfail_marks(findings_of("2.7.1:Ppp 2.8.0:Kkk", f"{TEST}[2]"))
    assert mark.startswith("pytest.param(..., marks=")
    assert mark.endswith("run=False))")


@pytest.mark.parametrize("text", ["2.7.1:F 2.8.0:P", "2.7.1:Uuu 2.8.0:Ppp"])
def test_an_unconfirmed_change_or_a_strict_xfail_gets_no_mark(text):
    assert not xfail_marks(findings_of(text))


def test_the_report_counts_what_passes_and_keeps_a_tests_text_as_text(tmp_path):
    names = [f"test_it.py::test[<b>{n}]" for n in range(30)]
    passing = [PytestReport(f"test_it.py::quiet[{n}]", "passed") for n in range(100)]
    runs = [
        run("2.7.1", *passing, *(replace(failure("<script>"), id=name) for name in names)),
        run("2.8.0", *passing, *(PytestReport(name, "passed") for name in names)),
    ]
    for _ in range(2):
        page = write_suite_report(tmp_path, *verdicts_in(runs), []).read_text()
    assert "100 tests pass everywhere" in page
    assert "test[&lt;b&gt;29]" in page
    assert ("quiet" in page, "<b>0" in page, page.count("<script>")) == (False, False, 1)
    assert len(list(tmp_path.glob("pages/*"))) == 10


@pytest.mark.parametrize(
    ("text", "ending", "red"),
    [
        ("2.7.1:P 2.8.0:S", None, []),
        ("2.7.1:O 2.8.0:F", None, ["failure", "failure"]),
        ("2.8.0:Fpp", None, ["failure"]),
        ("2.8.0:E", None, ["error", "error"]),
        ("2.8.0:P", Ending(1, signal="SIGABRT"), ["error"]),
        ("2.8.0:P", Ending(1, exit_code=1), ["error"]),
    ],
)
def test_junit_is_red_wherever_pytest_is(tmp_path, text, ending, red):
    write_suite_report(tmp_path, *verdicts_of(text, ending=ending), [])
    marks = ElementTree.parse(tmp_path / "junit.xml").findall(".//testcase/*")
    assert [mark.tag for mark in marks if mark.tag != "skipped"] == red


@pytest.mark.parametrize(
    ("part", "subject"),
    [
        ({}, "The whole suite passes"),
        ({"suite": Suite(paths=("tests/a.py",))}, "The selected tests (tests/a.py) pass"),
        ({"suite": Suite(globs=("a",))}, "The selected tests (--case=a) pass"),
        ({"arguments": ("-m", "not slow")}, "The selected tests (-m 'not slow') pass"),
        (
            {"variables": (("PYTEST_ADDOPTS", "-kfast"),)},
            "The selected tests (--env=PYTEST_ADDOPTS=-kfast) pass",
        ),
    ],
)
def test_a_part_of_the_suite_is_named(part, subject):
    whole, tests = verdicts_of("2.8.0:P")
    findings = suite_findings(replace(whole, case=replace(SUITE, **part)), tests)
    assert specifier_line(findings) == f"{subject} on torch>=2.8.0"


@pytest.mark.parametrize(
    ("baseline", "new"),
    [
        ({}, {"a": ["old", "new"], "b": ["new"]}),
        ({"old": ["a"], "new": ["a", "b", "c"]}, {}),
        ({"old": ["a", "b"], "new": ["a"]}, {"b": ["new"]}),
        ({"older": ["a"], "old": ["a", "b"]}, {"b": ["new"]}),
    ],
)
def test_a_failure_is_known_only_in_the_cells_where_the_baseline_has_it(baseline, new):
    assert new_failures({"old": ["a"], "new": ["a", "b"]}, baseline) == new


@pytest.mark.parametrize(
    ("now", "fail_on", "is_green"),
    [
        ({"text": "2.8.0:F"}, "", True),
        ({"text": "2.8.0:P", "ending": Ending(1, signal="SIGABRT")}, "", True),
        ({"text": "2.8.0:P", "ending": Ending(1, signal="SIGSEGV")}, "", False),
        ({"text": "2.8.0:P", "ending": Ending(1, signal="SIGSEGV")}, "regression", False),
    ],
)
def test_the_gate_excuses_only_what_its_baseline_has(tmp_path, now, fail_on, is_green):
    # The baseline shows this id masked.
    name = f"{TEST}[hf_{'a' * 34}]"
    write_suite_report(tmp_path, *verdicts_of("2.8.0:F", name, Ending(1, signal="SIGABRT")), [])
    conditions = frozenset(fail_on.split())
    request = Request(None, None, None, fail_on=conditions, baseline=tmp_path / "status.json")
    gate, (whole, tests) = SuiteGate(SUITE, None, request), verdicts_of(name=name, **now)
    run = SimpleNamespace(results=whole.results, runner=SimpleNamespace(errors={}))
    lacks_result = "ending" in now and gate.needs_result(run)
    assert (not (gate.failures(run, tests) or lacks_result)) == is_green


@pytest.mark.parametrize("folder", ["", "src/", "python/lib/"])
def test_the_source_tree_is_imported_with_what_its_build_made(folder):
    package = {"mine/__init__.py": b"", "mine/ops.py": b"ops"}
    built = {"mine/_version.py": b"1.0", "mine/_C.so": b"binary"}
    checkout = {folder + name: data for name, data in package.items()}
    checkout |= {f"{folder}mine/_version.py": b"ask git", "t/mine/__init__.py": b""}
    files, folders = as_editable(checkout, package | built | {"mine-1.dist-info/RECORD": b""})
    assert files == checkout | {folder + name: data for name, data in built.items()}
    assert folders == [folder] * bool(folder)


def test_groups_follow_their_includes_and_a_bad_one_is_named(tmp_path):
    project = tmp_path / "pyproject.toml"
    project.write_text(
        '[dependency-groups]\nUnit_Tests = ["a>=1", {include-group = "base"}]\nbase = ["b"]\n'
        'loop = [{include-group = "loop"}]\nbad = ["a b"]\nlost = [{include-group = "none"}]\n'
        '[tool.uv]\ndev-dependencies = ["c"]'
    )
    group = read_pyproject(project).group
    assert (group("unit-tests"), group("dev")) == (["a>=1", "b"], ["c"])
    for name, cause in {"loop": "includes itself", "bad": "Expected", "lost": "'none'"}.items():
        with pytest.raises(InputError, match=f"pyproject.toml: .*'{name}'.*{cause}"):
            group(name)


HERE = {"path": "/helper"}


@pytest.mark.parametrize(
    ("requirements", "source", "expected"),
    [
        (["mine[test]", "helper; extra == 'test'"], HERE, "/helper"),
        (["mine[all]", "mine[test]; extra == 'all'", "helper; extra == 'test'"], HERE, "/helper"),
        (["mine[test]", "helper; extra == 'docs'"], HERE, None),
        (["helper; python_version < '3.10'"], HERE, "/helper"),
        (["helper"], {"workspace": True}, "Name its folder with --with"),
        (["helper"], HERE | {"marker": "python_version >= '3.8'"}, "/helper"),
        (["helper"], HERE | {"marker": "python_version >= '3.11'"}, "depends on the Python"),
        (["helper"], HERE | {"marker": "python_version ~= '3'"}, "is not valid"),
        (["other"], HERE | {"marker": "nonsense"}, None),
    ],
)
def test_a_source_that_is_needed_is_followed_or_refused(requirements, source, expected):
    table = UvTable.model_validate({"sources": {"helper": source}})
    found = uv_sources(table, requirements, Path(), "mine")
    assert [expected in one.text + one.problem for one in found] == [True] * bool(expected)


def test_a_checkout_is_read_without_what_tools_made_or_links_lead_out_to(tmp_path):
    kept = [".coveragerc", "out/test_out.py", "run.sh", "tests/build/data.txt"]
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
    with pytest.raises(InputError, match="it holds the project"):
        read_checkout(project, ["."], tmp_path)

"""Whatever a file holds, its reader gives a value or a message, and does so quickly."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from repromatrix.cases.load import load_corpus, parse_case
from repromatrix.execute.probe_report import read_probe_report
from repromatrix.matrix.file import parse_matrix, read_matrix
from repromatrix.model.errors import InputError
from repromatrix.model.observations import ProbeReport
from repromatrix.report.document import status_document
from repromatrix.report.news import read_baseline
from repromatrix.report.reasons import describe_reason
from repromatrix.report.summary import summarise
from repromatrix.store.files import Store
from support.records import make_case, observe, raising, series, verdict_of
from support.workspace import FIXED_IN_2_11, SYMPTOM, script

SCRIPT = script(
    FIXED_IN_2_11, f'{SYMPTOM}\nvary = {{ einx = ["1.0"] }}\ntimeout = 9', ["torch>=2.7"]
)
RECORDS = series("2.8.0:RPD", log="a log")
PROBE = "{'event': 'start', 'pid': 1, 'python': '3.11.7'}\n{'event': 'exit', 'pid': 1, 'code': 3}\n"
rewriting_a_file = settings(
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow]
)


@st.composite
def damaged(draw, whole):
    start = draw(st.integers(0, len(whole)))
    stop = draw(st.integers(start, start + 30) | st.just(len(whole)))
    return whole[:start] + draw(st.text("\0\n\"'[]{}#=,.:-19ae é", max_size=4)) + whole[stop:]


@given(damaged(SCRIPT))
def test_a_damaged_script(text):
    try:
        outcome = parse_case(text, "a", "a.py").source == text
    except InputError as error:
        outcome = str(error).startswith("a.py")
    assert outcome


@pytest.fixture
def results_file(tmp_path):
    store = Store(tmp_path)
    for record in RECORDS:
        store.add(record)
    (path,) = tmp_path.rglob("*.jsonl")
    return path, path.read_text()


@rewriting_a_file
@given(st.data())
def test_a_damaged_results_file_names_any_record_that_it_lost(results_file, data):
    path, whole = results_file
    text = data.draw(damaged(whole))
    path.write_text(text)
    try:
        store = Store(path.parent)
    except InputError:
        assert json.loads(text.partition("\n")[0])["format"] > 1
    else:
        assert store.damage or len(store.records) == text.count('"observation"')
        assert summarise(verdict_of(store.records))


def test_a_newer_store_is_refused_untouched(workspace):
    workspace.case("bug", FIXED_IN_2_11)
    path = workspace.folder / "reports/results/later/plan.jsonl"
    path.parent.mkdir(parents=True)
    path.write_text('{"format": 2}\n')
    for command in (["run", "--torch", "2.10"], ["report"]):
        assert "Upgrade repromatrix" in workspace.cli(*command, status=2).err
    assert [p for p in path.parents[2].rglob("*") if p.is_file()] == [path]
    assert path.read_text() == '{"format": 2}\n'


@rewriting_a_file
@given(damaged(json.dumps(status_document([verdict_of(series("2.7.1:R 2.8.0:P"))], []))))
def test_a_damaged_baseline(tmp_path, text):
    (tmp_path / "status.json").write_text(text)
    try:
        outcome = read_baseline(tmp_path / "status.json").format == 1
    except InputError as error:
        outcome = "status.json: not a status.json" in str(error)
    assert outcome


@given(damaged(PROBE))
def test_a_damaged_probe_file_never_tells_of_a_clean_end(text):
    assert read_probe_report(text, "", str).end is ProbeReport().end


def test_aliases_cannot_blow_a_matrix_up():
    entries, profiles = ", ".join(["{torch: *t}"] * 200), ", ".join(f"p{n}: *p" for n in range(199))
    text = (
        f"torch: &t [{'2.8, ' * 199}2.8]\nprofiles: {{p: &p {{exclude: [{entries}]}}, {profiles}}}"
    )
    with pytest.raises(InputError, match="over 5000 values, with aliases expanded"):
        parse_matrix(text, "matrix.yaml")


def test_a_pattern_that_cannot_finish_gives_no_verdict():
    case = make_case("symptom = { pattern = '^(a|aa)+$' }")
    record = observe("2.8.0", raising("KeyError", "a" * 200 + "b"), case)
    (result,) = verdict_of([record], case).results
    assert (result.outcome, "takes over 1 s" in describe_reason(result.reason)) == ("not-run", True)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_people_save_them_read_like_clean_ones(tmp_path, encoding):
    folder = tmp_path / "my cases"
    folder.mkdir()
    for name, text in {
        "a.py": SCRIPT,
        "m.yaml": "Torch: v2.8\npython: py3.11\ncuda: CPU\n",
    }.items():
        (folder / name).write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert load_corpus(folder).cases == {"a": parse_case(SCRIPT, "a", "a.py")}
    axes = read_matrix(folder / "m.yaml").axes
    assert (axes.torch[0].text, axes.python, axes.cuda) == ("2.8", ("3.11",), ("cpu",))

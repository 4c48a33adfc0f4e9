"""`run`, `status` and `report` from the outside, on stand-in wheels."""

import json
import shutil

import pytest

from support.workspace import FIXED_IN_2_11, PYTHON

COUNTING = """
import pathlib, torch
with pathlib.Path({!r}).open("a") as runs:
    runs.write("x")
    number = runs.tell()
"""


@pytest.fixture
def project(workspace, index):
    index.add_torch("2.10.0", "2.11.0")
    workspace.write("matrix.yaml", 'torch: [">=2.10,<2.13"]')
    workspace.case("bug", FIXED_IN_2_11)
    return workspace


def test_a_fix_is_found_confirmed_reported_and_then_reused(project, index, closed_port):
    first = project.run()
    assert first.case("bug")["summary"] == "Fixed in 2.11.0; reproduces on 2.10.0."
    (change,) = first.changes("bug")
    assert change.items() >= {"exact": True, "confirmed": True, "differs": []}.items()
    assert [(r["cell"], r["attempts"], r["reproduced"]) for r in first.results("bug")] == [
        (f"torch2.10.0-py{PYTHON}-cpu", 3, 3),
        (f"torch2.11.0-py{PYTHON}-cpu", 3, 0),
    ]
    assert json.loads((project.folder / "reports/status.json").read_text()) == first.document

    stored = sorted(project.folder.rglob("*.jsonl"))
    shutil.rmtree(project.cache)
    second = project.cli("run")
    assert second.attempts == 0
    assert "Fixed in 2.11.0" in second.out
    assert str(project.folder / "reports/index.html") in second.out
    assert sorted(project.folder.rglob("*.jsonl")) == stored

    offline = {"REPROMATRIX_TORCH_INDEX": closed_port, "UV_DEFAULT_INDEX": closed_port}
    assert project.run("--torch", "2.10,2.11", **offline).case("bug") == first.case("bug")
    (project.folder / "reports/index.html").unlink()
    assert project.cli("report", "--json", **offline).document == first.document
    assert (project.folder / "reports/index.html").exists()
    assert "3 of 3" in project.cli("status", "bug", **offline).out


def test_a_corrected_symptom_rejudges_and_an_edited_script_reruns_alone(project):
    project.case("other", "import torch")
    project.case("bug", FIXED_IN_2_11, 'symptom = { exception = "KeyError" }')
    assert project.run().outcomes("bug") == ["fails-differently", "passes"]
    project.case("bug", FIXED_IN_2_11)
    assert project.cli("status", "--json").outcomes("bug") == ["reproduces", "passes"]

    project.case("bug", "import torch")
    assert [r["stale"] for r in project.cli("status", "--json").results("bug")] == [True, True]
    assert project.run().attempts == 2
    assert project.run("--rerun", "--case", "oth*", "--torch", "2.10").attempts == 1


def test_a_new_release_runs_alone_and_its_regression_is_news_once(project, index):
    project.case("bug", "import torch\nassert torch.release < (2, 12), 'the bug'")
    project.run("--fail-on", "regression,change,error")
    shutil.copy(project.folder / "reports/status.json", project.folder / "old.json")
    index.add_torch("2.12.0")
    news = project.run("--fail-on", "regression", status=1)
    assert "bug: regressed in 2.12.0" in news.err
    assert [result["attempts"] for result in news.results("bug")] == [1, 3, 3]
    project.run("--fail-on", "regression")
    project.run("--fail-on", "regression", "--baseline", "old.json", status=1)
    assert "bug: regressed in 2.12.0" in project.run("--baseline", "old.json", status=1).err
    project.run("--baseline", "reports/status.json")


def test_a_flaky_bug_is_not_called_fixed(project, tmp_path):
    project.case(
        "bug", COUNTING.format(str(tmp_path / "runs")) + "assert number % 2 == 0, 'the bug'"
    )
    output = project.run("--jobs", "1")
    assert (output.case("bug")["status"], output.changes("bug")) == ("flaky", [])


def test_a_slow_first_attempt_is_retried_with_more_time_and_is_no_hang(project, tmp_path):
    body = COUNTING.format(str(tmp_path / "runs")) + "import time; time.sleep(600 * (number == 1))"
    project.case("bug", body, "symptom = { hang = true }\ntimeout = 2")
    output = project.run("--torch", "2.10")
    assert (output.outcomes("bug"), output.attempts) == (["passes"], 2)


def test_a_real_hang_reproduces_until_the_limit_is_raised(project):
    project.case("bug", "import time; time.sleep(2)", "symptom = { hang = true }")
    assert project.run("--torch", "2.10", "--timeout", "0.3").outcomes("bug") == ["reproduces"]
    assert project.run("--torch", "2.10", "--timeout", "0.3").attempts == 0
    assert project.run("--torch", "2.10").outcomes("bug") == ["passes"]


def test_distributed_cases_never_overlap(project, tmp_path):
    body = f"""
import os, time  # init_process_group
os.mkdir({str(tmp_path / "port")!r}); time.sleep(0.5); os.rmdir({str(tmp_path / "port")!r})
"""
    project.case("bug", body)
    project.case("other", body)
    output = project.run("--torch", "2.10", "--jobs", "3")
    assert output.outcomes("bug") + output.outcomes("other") == ["passes", "passes"]


def test_a_case_named_like_a_module_shadows_nothing(project):
    project.case("torch", FIXED_IN_2_11)
    assert project.run("--torch", "2.10").outcomes("torch") == ["reproduces"]


def test_plan_says_what_would_run_and_changes_nothing(project):
    def actions():
        cells = project.cli("plan", "--json").document["cells"]
        return [(trial["action"], trial["outcome"]) for cell in cells for trial in cell["trials"]]

    assert actions() == [("run", None), ("run", None)]
    assert not project.cache.exists()
    assert not (project.folder / "reports").exists()
    project.run("--torch", "2.10")
    assert actions() == [("reuse", "reproduces"), ("run", None)]
    assert "Left out torch2.12.1" in project.cli("plan").out


@pytest.mark.parametrize("command", [["run"], ["try", "cases/bug.py"], ["test"]])
def test_a_dry_run_counts_the_downloads_and_attempts_and_installs_nothing(project, command):
    project.write("test_a.py", "def test_a(): pass")
    words = [*command, "--torch", "2.10,2.11", "--dry-run"]
    preview = project.cli(*words, "--json").document
    assert (preview["attempts"], preview["follow_ups"]) == (2, 0)
    assert [(one["installed"], one["download"] > 0) for one in preview["cells"]] == [
        (False, True)
    ] * 2
    text = project.cli(*words, "--no-confirm")
    assert "It will download torch 2.10.0 and 2.11.0" in text.err
    assert text.out.endswith("A run would make 2 attempts.\n")
    assert not [*project.cache.glob("builds/*"), *project.folder.parent.rglob("*.jsonl")]


def test_a_dry_run_counts_the_confirmations_that_are_owed(project):
    assert project.run("--no-confirm").attempts == 2
    preview = project.run("--dry-run").document
    assert (preview["attempts"], preview["follow_ups"]) == (0, 4)
    assert [(one["installed"], one["download"]) for one in preview["cells"]] == [(True, 0)] * 2
    assert project.run().attempts == 4


def test_the_report_tells_what_the_last_run_with_any_result_changed(project):
    def news():
        return (project.folder / "reports/summary.md").read_text().partition("| Case")[0]

    project.run("--torch", "2.10")
    assert "News" not in news()
    project.run("--torch", "2.11", "--record-only")
    for arguments in (["run"], ["run"], ["report"]):
        project.cli(*arguments)
        assert "**bug**: fixed in 2.11.0\n" in news()
    project.case("bug", f"{FIXED_IN_2_11}  # edited")
    assert project.run("--fail-on", "change").attempts > 0
    assert "News" not in news()


def test_the_matrix_file_chooses_the_cases_unless_options_name_cases_or_cells(project):
    project.case("other", FIXED_IN_2_11)
    project.write("matrix.yaml", 'torch: [2.10]\ncases: [b*]\nprofiles: {all: {cases: "*"}}')

    def planned(*options):
        (cell,) = project.cli("plan", "--json", *options).document["cells"]
        return [trial["case"] for trial in cell["trials"]]

    assert planned() == planned("--torch", "2.11") == ["bug"]
    assert planned("--case", "other") == ["other"]
    assert planned("--profile", "all") == planned("--case", "*") == ["bug", "other"]
    assert planned("--cell", f"torch2.10.0-py{PYTHON}-cpu") == ["bug", "other"]
    output = project.run()
    assert output.attempts == 1
    assert "matrix.yaml chooses 1 of the 2 cases" in output.err

    shutil.copytree(project.folder / "cases", project.folder / "mine")
    assert planned("--cases", "mine") == ["bug", "other"]
    assert planned("--cases", "mine", "--matrix", "matrix.yaml") == ["bug"]
    assert planned("--cases", project.folder / "cases") == ["bug"]

    project.write("matrix.yaml", "torch: [2.10]\ncases: [gone]")
    assert "matrix.yaml: cases: No case matches 'gone'" in project.cli("run", status=2).err

"""The workflow files' own steps, against a local bare repository."""

import re

import pytest
import yaml

from support.workspace import FIXED_IN_2_11, PYTHON, REPOSITORY

WORKFLOWS = {path.name: path.read_text() for path in REPOSITORY.glob(".github/workflows/*.yml")}

pytestmark = pytest.mark.e2e


@pytest.mark.usefixtures("with_docker")
def test_three_nights(repository, index, image_python):
    for version in ("2.12.1", "2.13.0", "2.14.1", "2.15.0", "2.16.0"):
        index.add_torch(version)
    matrix = f"torch: ['>=2.15']\npython: [{image_python}]"
    repository.workspace.write("matrix.yaml", matrix)
    body = "import torch\nassert torch.release == (2, 16), 'the bug'"
    source = (repository.workspace.folder / "cases/bug.py").read_text()
    repository.workspace.write("cases/bug.py", source.replace(FIXED_IN_2_11, body))
    repository.commit()
    cells = [f"torch{torch}-py{image_python}-cpu" for torch in ("2.15.0", "2.16.0", "2.17.0")]

    first = repository.play()
    assert (first.jobs("measure"), first.jobs("confirm")) == (cells[:2], ["cpu"])
    assert (first.failed, first.status["problems"]) == ([], []), first.logs
    (case,) = first.status["cases"]
    assert case["summary"] == "Fixed in 2.16.0; reproduces on 2.15.0."
    assert case["results"][0]["ran_on"]["backend"] == "docker"
    assert "Open upstream, but fixed" in (first.site / "index.html").read_text()
    assert not list(first.site.rglob("*.jsonl"))
    stored = repository.stored()

    second = repository.play(variables={"DEPLOY_PAGES": "true"})
    assert (list(second.logs), second.failed) == (["plan", "review", "publish", "deploy"], [])
    assert (first.deployed, (second.deployed / "index.html").exists()) == (None, True)
    assert (repository.stored(), second.status) == (stored, first.status)

    index.add_torch("2.17.0")
    third = repository.play()
    assert (third.jobs("measure"), third.failed) == (cells[2:], ["publish"])
    assert "news: bug: regressed in 2.17.0\n" in third.logs["publish"]
    assert "**bug**: regressed in 2.17.0\n" in third.summary
    assert third.status["cases"][0]["status"] == "regressed"
    assert repository.play().failed == []


def test_jobs_that_die_are_published_as_errors_and_tried_again(repository, index):
    """There is no engine here, so each job that would run a case fails."""
    index.add_torch("2.10.0", variant="cu128")
    repository.workspace.write("matrix.yaml", "torch: [2.10]\ncuda: [cpu, default]")
    repository.commit()
    first = repository.play()
    assert first.failed == ["publish"]
    assert [(r["outcome"], r["reason"][:20]) for r in first.status["cases"][0]["results"]] == [
        ("error", "its job ended withou"),
        ("not-run", "no GPU runner is set"),
    ]
    for words in ("1 planned result did not arrive", "1 job failed or did not finish: measure"):
        assert words in (first.site / "index.html").read_text()

    second = repository.play(variables={"GPU_RUNNER": "my-gpu"})
    assert [
        second.runners[f"measure torch2.10.0-py{PYTHON}-{cuda}"] for cuda in ("cpu", "cu128")
    ] == [
        "ubuntu-24.04",
        "my-gpu",
    ]
    assert "cu128" in second.logs["publish"].rpartition("news:")[2]


def test_a_failed_plan_still_publishes_and_inputs_stay_text(repository, tmp_path):
    night = repository.play(inputs={"torch": f"$(touch {tmp_path}/run)", "cases": "bug"})
    assert "is not a torch version" in night.logs["plan"]
    assert not (tmp_path / "run").exists()
    assert (list(night.logs), night.failed) == (["plan", "publish"], ["plan", "publish"])
    assert night.status["problems"] == ["The job `plan` did not finish, so nothing was run."]


@pytest.mark.usefixtures("with_docker")
def test_a_pull_request_runs_only_the_cases_that_it_touches(repository, image_python):
    repository.workspace.write("matrix.yaml", f"torch: [2.10]\npython: [{image_python}]")
    repository.workspace.case("added", FIXED_IN_2_11)
    repository.commit()
    run = repository.play("ci.yml", only="cases", event="pull_request")
    assert (run.failed, run.summary.count("\n| ")) == ([], 2), run.logs
    assert "| added | open | Reproduces on 2.10.0. |" in run.summary
    repository.commit()
    assert "No case was added" in repository.play("ci.yml", "cases", event="pull_request").summary


@pytest.mark.parametrize("name", WORKFLOWS)
def test_only_jobs_that_run_no_case_can_write(name):
    workflow = yaml.safe_load(WORKFLOWS[name])
    writers = {
        key for key, job in workflow["jobs"].items() if "write" in job["permissions"].values()
    }
    assert (workflow["permissions"], writers - {"publish", "deploy"}) == ({}, set())
    assert all(
        re.search("@[0-9a-f]{40} ", line) for line in re.findall("uses: .*", WORKFLOWS[name])
    )
    assert not ("pull_request" in WORKFLOWS[name] and "GPU_RUNNER" in WORKFLOWS[name])

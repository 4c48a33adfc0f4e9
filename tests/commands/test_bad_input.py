"""Each mistake or missing piece gets a short message, and spares the rest of the run."""

import pytest

from support.workspace import FIXED_IN_2_11


@pytest.fixture
def project(workspace, index):
    index.add_torch("2.10.0")
    workspace.write("matrix.yaml", "torch: [2.10]")
    workspace.case("bug", FIXED_IN_2_11)
    return workspace


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--torch 2.99", "--torch: no torch release matches '2.99'"),
        ("--case bgu", "No case matches 'bgu'"),
        ("--cases nowhere", "nowhere: no cases"),
        ("--matrix nowhere.yaml", "nowhere.yaml: No such file"),
        ("--cell 2.8", "not a cell id"),
        ("--torch 2.3 --python 3.12", "torch.compile refuses Python 3.12"),
        ("--fail-on regresion", "Did you mean 'regression'?"),
        ("--baseline matrix.yaml", "not a status.json"),
        ("--interpreter nowhere", "does not run as Python"),
        ("--backend docker --interpreter python", "use --image"),
        ("--image https://a.test/b", "is not an image"),
    ],
)
def test_bad_usage(project, arguments, message):
    output = project.cli("run", *arguments.split(), status=2)
    assert message in output.err
    assert len(output.err.splitlines()) <= 3


def test_a_broken_case_and_a_missing_version_spare_the_rest(project):
    project.case("typo", "import torch", "titel = 'x'")
    output = project.run("--torch", "2.10,2.10.7", status=2)
    assert output.outcomes("bug") == ["reproduces"]
    assert "error: cases/typo.py:4: unknown key 'titel'" in output.err
    assert "no torch release matches '2.10.7'" in output.err


def test_with_no_index_every_cell_is_an_error_that_the_next_run_retries(project, closed_port):
    secret = closed_port.replace("//", "//me:secret@")
    output = project.run(REPROMATRIX_TORCH_INDEX=secret, UV_DEFAULT_INDEX=secret, status=1)
    assert output.outcomes("bug") == ["error"]
    assert "cannot be reached. Check the network" in output.err
    assert "secret" not in output.err + output.out
    assert project.run().outcomes("bug") == ["reproduces"]


def test_a_failed_download_is_an_error_of_its_cell_alone(project, index):
    index.add_torch("2.11.0")
    index.broken.add("torch-2.10.0")
    assert project.run("--torch", "2.10,2.11").outcomes("bug") == ["error", "passes"]


def test_an_index_that_fails_on_a_dependency_is_an_error_and_not_unsupported(project, index):
    index.add("einx", "1.0")
    index.broken.add("/einx/")
    project.case("bug", "import einx", dependencies=["einx"])
    assert project.run(status=1).outcomes("bug") == ["error"]


def test_a_missing_interpreter_is_not_run(project, index):
    index.add_torch("2.99.0")
    output = project.run("--torch", "2.99", "--python", "3.98", status=1)
    assert output.outcomes("bug") == ["not-run"]
    assert "no Python 3.98 on PATH or in pyenv" in output.err


def test_a_missing_compiler_is_an_error_only_for_the_cases_that_need_one(project):
    symptom = 'symptom = { exception = "BackendCompilerFailed" }'
    project.case("inductor", "import torch; torch.compile(abs)(1)", symptom)
    project.case("eager", "import torch; torch.compile(abs, backend='eager')(1)", symptom)
    output = project.run(CXX="no-such-compiler")
    assert output.outcomes("inductor") + output.outcomes("eager") == ["error", "passes"]
    assert "install g++ (11.3 or newer" in output.err
    again = project.run()
    assert (again.outcomes("inductor"), again.attempts) == (["passes"], 1)


def test_a_wheel_that_is_not_the_cells_torch_is_an_error(project, index):
    index.add_torch("2.10.0", extra={"torch/version.py": "__version__ = '2.9.0'\ncuda = None"})
    (result,) = project.run(status=1).results("bug")
    assert (result["outcome"], result["reason"]) == (
        "error",
        "it ran on torch 2.9.0, not the cell's 2.10.0",
    )


def test_a_torch_that_does_not_import_is_an_error_whatever_the_symptom(project, index):
    index.add_torch("2.10.0", extra={"torch/cuda.py": "raise ImportError('libgomp.so.1')"})
    project.case("bug", "import torch", 'symptom = { exception = "ImportError" }')
    assert project.run(status=1).outcomes("bug") == ["error"]


def test_an_empty_store_is_not_green(project):
    assert "Nothing has been measured" in project.cli("status", status=1).err


def test_a_store_that_cannot_be_written_stops_the_run(project):
    assert "cannot store results" in project.cli("run", "--reports", "matrix.yaml", status=3).err

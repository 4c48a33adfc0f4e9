import json
import shutil
import tomllib

import nox
import pytest

from support.workspace import FIXED_IN_2_11, PYTHON, REPOSITORY


@pytest.fixture
def project(workspace, index):
    shutil.copy(REPOSITORY / "noxfile.py", workspace.folder)
    workspace.env["NOX_SCRIPT_MODE"] = "none"
    workspace.write("matrix.yaml", "torch: [2.10, 2.11, nightly]")
    workspace.case("bug", FIXED_IN_2_11)
    index.add_torch("2.10.0", "2.11.0", "2.99.0")
    return workspace


def cell(torch):
    return f"cell(torch{torch}-py{PYTHON}-cpu)"


def test_sessions_are_listed_with_no_network(project, index):
    listed = project.nox("--list").out
    for session in ["* matrix", "report", "tests", "e2e", "lint", cell("2.10.0"), cell("nightly")]:
        assert session in listed
    assert index.requests == []


def test_cells_record_in_parallel_and_matrix_confirms_them(project):
    project.nox("-j", "3", "-s", cell("2.10.0"), cell("2.11.0"), cell("2.99.0"))
    status = project.folder / "reports/status.json"
    assert not status.exists()
    project.nox("-s", "report")
    assert "Fixed in 2.11.0 (unconfirmed)" in json.loads(status.read_text())["cases"][0]["summary"]
    confirmed = project.nox("-s", "matrix", "--", "--json")
    assert (confirmed.changes("bug")[0]["confirmed"], confirmed.attempts) == (True, 4)


def test_a_cell_that_measures_nothing_fails_its_session(project):
    assert "no nightly" in project.nox("-s", cell("nightly"), status=1).err


def test_a_broken_matrix_fails_the_cell_sessions(project):
    project.write("matrix.yaml", "pyton: [3.11]")
    assert "Did you mean 'python'?" in project.nox("-s", "cell", status=1).err


def test_the_noxfile_declares_the_packages_dependencies():
    package = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]["dependencies"]
    assert nox.project.load_toml(REPOSITORY / "noxfile.py")["dependencies"][1:] == package

"""doctor and shell on this machine, and what happens with no Docker engine."""

import os
import socket
import tempfile

import pytest

from repromatrix.backends.docker.engine import Engine, NoEngine
from support.workspace import FIXED_IN_2_11, PYTHON, SYMPTOM


@pytest.fixture
def project(workspace, index):
    index.add_torch("2.10.0", "2.11.0")
    index.add_pypi_torch("2.10.0")
    workspace.write("matrix.yaml", "torch: [2.10]")
    workspace.case("bug", FIXED_IN_2_11)
    return workspace


def test_with_no_engine_docker_is_refused_and_auto_says_where_it_runs(project):
    assert "No Docker engine answers" in project.cli("run", "--backend", "docker", status=3).err
    assert not (project.folder / "reports").exists()
    errors = project.run().err
    assert "Scripts run on this machine with your rights" in errors
    assert "No Docker engine answers" in errors


def test_a_socket_that_we_may_not_use_is_told_from_no_engine(monkeypatch):
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{folder}/socket")
        os.chmod(f"{folder}/socket", 0)
        monkeypatch.setenv("DOCKER_HOST", f"unix://{folder}/socket")
        monkeypatch.setenv("DOCKER_CONFIG", folder)
        # Root may use any socket.
        user = os.geteuid()
        os.seteuid(user or 65534)
        try:
            with pytest.raises(NoEngine, match=r"No permission.*group"):
                Engine()
        finally:
            os.seteuid(user)


def test_the_doctor_gives_each_fault_with_its_fix(project, closed_port):
    def faults(*arguments, **options):
        findings = project.cli("doctor", "--json", *arguments, **options).document["findings"]
        return {one["subject"]: one["text"] for one in findings if one["level"] == "fault"}

    assert faults() == {}
    broken = faults(
        CXX="no-such-compiler",
        UV_DEFAULT_INDEX=closed_port,
        status=1,
    )
    assert "Install g++ 9 or newer" in broken["compiler"]
    assert "g++ 11.3" in faults("--torch", "2.12", CXX="no-such-compiler", status=1)["compiler"]
    assert "name a mirror" in broken["index"]
    assert "DOCKER_HOST" in faults("--backend", "docker", status=1)["engine"]
    assert "cannot be written" in faults(REPROMATRIX_CACHE_DIR="matrix.yaml/a", status=1)["disk"]


def test_the_shell_has_the_cell_and_the_case_and_records_no_attempt(project, index):
    index.add("einx", "1.0")
    index.add("einx", "2.0")
    body = "import einx, torch; print(einx.__version__, torch.__version__); exit(5)"
    project.case("varied", body, f'{SYMPTOM}\nvary = {{ einx = ["1.0", "2.0"] }}')
    assert "einx=1.0 or einx=2.0" in project.cli("shell", "varied", status=2).err
    arguments = ["varied", "--vary", "einx=1.0", "--", "python", "repro_case.py"]
    output = project.cli("shell", *arguments, status=5)
    assert (output.out, "with your rights" in output.err) == ("1.0 2.10.0+cpu\n", True)
    assert "Nothing has been measured" in project.cli("status", status=1).err


def test_the_shell_is_in_exactly_one_cell(project):
    errors = project.cli("shell", "bug", "--torch", "2.10,2.11", status=2).err
    assert f"torch2.10.0-py{PYTHON}-cpu, torch2.11.0-py{PYTHON}-cpu" in errors

"""Dependencies, the cache, its budget, and runs that overlap or die."""

import os
import signal
import sys
import threading

import pytest

from repromatrix.backends.folder import Folder
from support.workspace import (
    FIXED_IN_2_11,
    PYTHON,
    SYMPTOM,
    is_dead,
    standin_environment,
    wait_until,
)

ONLY_WITH_1_0 = "import einx\nassert einx.__version__ != '1.0', 'the bug'"


@pytest.fixture
def project(workspace, index):
    index.add_torch("2.10.0", "2.11.0")
    index.add("einx", "1.0")
    workspace.write("matrix.yaml", "torch: [2.10]")
    return workspace


def test_dependencies_reach_no_other_case_and_never_move_torch(project, index):
    index.add("numpy", "1.26.0")
    index.add("needy", "1.0", requires=["torch>=2.11"])
    index.add_pypi_torch("2.11.0")
    project.case(
        "a-old", "import einx, numpy\nassert numpy.__version__ < '2'", SYMPTOM, ["einx", "numpy<2"]
    )
    project.case("b-plain", "import numpy\nassert numpy.__version__ > '2'\nimport einx")
    project.case("c-needy", "import needy", dependencies=["needy"])
    project.case("d-range", "import torch", dependencies=["torch>=2.11"])
    project.case("e-pinned", FIXED_IN_2_11, dependencies=["torch==2.11.0"])
    output = project.run()
    assert [case["results"][0]["outcome"] for case in output.document["cases"]] == [
        "passes",
        "not-run",
        "unsupported",
        "unsupported",
        "reproduces",
    ]
    assert "No module named 'einx'" in output.results("b-plain")[0]["reason"]


def test_vary_runs_each_library_version(project, index):
    index.add("einx", "2.0")
    project.case("bug", ONLY_WITH_1_0, f'{SYMPTOM}\nvary = {{ einx = ["1.0", "2.0"] }}')
    assert [(r["with"], r["outcome"]) for r in project.run().results("bug")] == [
        ({"einx": "1.0"}, "reproduces"),
        ({"einx": "2.0"}, "passes"),
    ]


def test_a_new_library_release_waits_for_refresh_even_on_a_new_torch(project, index):
    project.case("bug", ONLY_WITH_1_0, dependencies=["einx"])
    project.run()
    index.add("einx", "2.0")
    assert project.run("--torch", "2.10,2.11").outcomes("bug") == ["reproduces", "reproduces"]
    assert project.run("--torch", "2.11", "--refresh").changes("bug")[0]["differs"] == ["einx"]
    assert project.run("--torch", "2.10,2.11", "--refresh").outcomes("bug") == ["passes", "passes"]


def test_bytecode_is_ready_before_the_first_import(project):
    body = """
import importlib.util, os
assert all(os.path.exists(importlib.util.find_spec(name).cached) for name in ("numpy", "torch"))
"""
    project.case("bug", body, dependencies=["einx"])
    assert project.run(PYTHONDONTWRITEBYTECODE="1").outcomes("bug") == ["passes"]


def test_a_script_that_installs_into_its_environment_spoils_it_for_nobody(project):
    project.case("a", "import site; open(site.getsitepackages()[0] + '/extra.py', 'w').close()")
    project.case("b", "import importlib.util\nassert not importlib.util.find_spec('extra')")
    output = project.run("--jobs", "1")
    assert output.outcomes("a") + output.outcomes("b") == ["error", "passes"]


def test_a_matrix_larger_than_the_budget_evicts_as_it_goes(project, index):
    versions = ["2.10.0", "2.11.0", "2.12.1", "2.13.0"]
    for version in versions:
        index.add_torch(version, extra={"torch/ballast.so": os.urandom(6_000_000)})
    project.case("bug", FIXED_IN_2_11)
    peak, done = [0], threading.Event()

    def watch():
        while not done.wait(0.05):
            peak.append(Folder(project.cache).size(project.cache))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        output = project.run("--torch", ",".join(versions), "--max-disk", "15MB")
    finally:
        done.set()
        watcher.join()
    assert output.outcomes("bug") == ["reproduces", "passes", "passes", "passes"]
    assert output.changes("bug")[0]["confirmed"]
    assert 6_000_000 < max(peak) <= 15_000_000

    too_small = project.run("--torch", "2.13", "--rerun", "--max-disk", "1MB")
    assert Folder(project.cache).size(project.cache) <= 1_000_000
    assert too_small.outcomes("bug")[-1] == "passes"
    assert "raise --max-disk" in project.run("--rerun", "--max-disk", "1MB").err


def test_concurrent_runs_share_one_install_and_lose_nothing(project, index):
    project.case("bug", ONLY_WITH_1_0, dependencies=["einx"])
    runs = [project.start("run", "--rerun") for _ in range(3)]
    logs = "".join(run.communicate(timeout=120)[1] for run in runs)
    assert [run.returncode for run in runs] == [0, 0, 0], logs
    assert logs.count("Installing torch") == 1
    assert project.cli("status", "--json").results("bug")[0]["reproduced"] == 3


def test_a_half_built_environment_is_never_used(project):
    project.case("bug", FIXED_IN_2_11)
    project.run()
    for marker in project.cache.glob("builds/*/*.ready"):
        marker.unlink()
    for module in project.cache.glob("builds/*/*/lib/*/site-packages/torch/version.py"):
        module.unlink()
    assert project.run("--rerun").results("bug")[0]["reproduced"] == 2


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_stopped_run_keeps_finished_attempts_and_leaves_no_process(
    project, tmp_path, stop, status
):
    pid = tmp_path / "pid"
    project.case("a-quick", FIXED_IN_2_11)
    project.case(
        "b-slow",
        f"""
import os, pathlib, time
pid = pathlib.Path({str(pid)!r})
if not pid.exists():
    pid.write_text(str(os.getpid()))
    time.sleep(600)
""",
    )
    with project.start("run", "--jobs", "1") as run:
        wait_until(lambda: pid.exists() and pid.read_text())
        run.send_signal(stop)
        assert "Traceback" not in run.communicate(timeout=60)[1]
    assert run.returncode == status
    wait_until(lambda: is_dead(int(pid.read_text())))
    kept = project.cli("status", "--json")
    assert kept.outcomes("a-quick") + kept.outcomes("b-slow") == ["reproduces", "not-run"]
    assert project.run().attempts == 1


def test_an_existing_environment_is_a_cell_and_is_left_untouched(project, index, tmp_path):
    folder = standin_environment(tmp_path / "mine", "2.10.0+cu128", "12.8")
    project.case("bug", FIXED_IN_2_11)
    project.case("needs-einx", "import einx", dependencies=["einx"])

    def snapshot():
        return {path: path.lstat().st_mtime_ns for path in folder.rglob("*")}

    before = snapshot()
    output = project.run("--interpreter", folder / "bin/python")
    assert [(r["cell"], r["outcome"]) for r in output.results("bug")] == [
        (f"torch2.10.0-py{PYTHON}-cpu", "reproduces"),
        (f"torch2.10.0-py{PYTHON}-cu128", "not-run"),
    ]
    assert output.results("needs-einx")[0]["reason"] == "the interpreter lacks einx"
    assert (snapshot(), index.requests) == (before, [])
    assert project.run("--interpreter", folder).attempts == 0


def test_a_python_is_found_in_pyenv_past_a_broken_shim(project, index, tmp_path):
    """Both are wrappers around this Python. The pyenv one poses as 3.98, which only it can be."""
    shim, real = tmp_path / "shims/python3.98", tmp_path / ".pyenv/versions/3.98.1/bin/python3.98"
    posing = "import sys, runpy; sys.version_info = (3, 98); del sys.argv[:2]; "
    posing += "runpy.run_path(sys.argv[0])"
    for path, command in {
        shim: "exit 127",
        real: f'exec {sys.executable} -c "{posing}" "$@"',
    }.items():
        path.parent.mkdir(parents=True)
        path.write_text(f"#!/bin/sh\n{command}\n")
        path.chmod(0o755)
    index.add_torch("2.99.0")
    project.case("bug", "import torch")
    path = f"{shim.parent}:{project.env['PATH']}"
    output = project.run("--torch", "2.99", "--python", "3.98", PATH=path, status=1)
    # It was found and used, and the probe then saw through it.
    assert output.results("bug")[0]["reason"].endswith("not the cell's 3.98")


def test_the_next_release_is_installed_while_this_one_runs(project, index):
    body = f"""
import glob, time, torch
while len(glob.glob({str(project.cache)!r} + "/builds/*/base.ready")) < 2:
    time.sleep(0.05)
"""
    project.case("waits", body, "timeout = 30")
    output = project.run("--torch", "2.10,2.11", "--jobs", "2")
    assert output.outcomes("waits") == ["passes", "passes"]


def test_dependencies_count_against_the_budget_without_measuring_the_whole_cache(project, index):
    index.add("heavy", "1.0", files={"heavy/ballast.so": os.urandom(6_000_000)})
    project.case("plain", "import torch")
    project.run("--torch", "2.10,2.11")
    project.case("heavy", "import torch", dependencies=["heavy"])
    unmeasured = project.cache / "ballast"
    unmeasured.write_bytes(os.urandom(3_000_000))
    before = int((project.cache / "usage").read_text())
    project.run("--case", "heavy")
    assert 6_000_000 < int((project.cache / "usage").read_text()) - before < 7_000_000

    index.add("heavier", "1.0", files={"heavier/ballast.so": os.urandom(6_000_000)})
    project.case("heavier", "import torch", dependencies=["heavier"])
    project.run("--case", "heavier", "--torch", "2.11", "--max-disk", "11MB")
    assert [build.name[:9] for build in project.cache.glob("builds/*")] == ["torch2.11"]

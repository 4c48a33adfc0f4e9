"""The package, installed away from this checkout. Its dependencies come from the user's index."""

import json
import subprocess
import sys

import pytest
from uv import find_uv_bin

from repromatrix import shipped
from support.actions import git
from support.workspace import REPOSITORY

pytestmark = pytest.mark.e2e


def uv(*arguments, **options):
    subprocess.run([find_uv_bin(), "--quiet", *arguments], check=True, **options)


def as_wheel(folder):
    uv("build", "--wheel", "--out-dir", folder, REPOSITORY)
    (wheel,) = folder.glob("*.whl")
    # Half of it is the example's results, which `check` and `diff` read. Its pages must stay out.
    assert wheel.stat().st_size < 2_000_000
    return wheel.as_uri()


def as_git_url(folder):
    for name, data in shipped.whole_source().items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    for command in (["init"], ["add", "--all"], ["commit", "--message", "All"]):
        git(folder, *command)
    return f"git+{folder.as_uri()}"


def install(source, environment):
    uv("venv", "--python", sys.executable, environment)
    uv("pip", "install", "--python", environment, f"repromatrix @ {source}")


def test_from_a_wheel_it_answers_from_the_published_findings(workspace, tmp_path):
    environment = tmp_path / "environment"
    install(as_wheel(tmp_path / "source"), environment)
    for question, answer in {
        ("check", "--torch", "2.7.1"): "known bugs affect torch 2.7.1",
        ("search", "expected FunctionType found"): "native-property-getter",
        ("init", "--source", "git+https://host.test/repromatrix"): "matrix.yaml",
    }.items():
        program = [environment / "bin/repromatrix", *question]
        assert answer in subprocess.check_output(
            program, cwd=workspace.folder, env=workspace.env, text=True
        )


def test_from_a_git_url_init_and_run_produce_a_report(workspace, index, tmp_path):
    source, environment = as_git_url(tmp_path / "source"), tmp_path / "environment"
    install(source, environment)
    index.add_torch("2.7.1", "2.8.0", "2.16.0")
    for command in ("init", "run"):
        program = [environment / "bin/repromatrix", command]
        subprocess.run(program, cwd=workspace.folder, env=workspace.env, check=True)
    reports = workspace.folder / "reports"
    (case,) = json.loads((reports / "status.json").read_text())["cases"]
    assert sum(result["attempts"] for result in case["results"]) == 3

    # As the workflow calls it: a bare nox, which the noxfile has install repromatrix.
    assert source in (workspace.folder / "noxfile.py").read_text()
    (reports / "index.html").unlink()
    uv("tool", "run", "--python", sys.executable, "nox", "-s", "report", cwd=workspace.folder)
    assert case["title"] in (reports / "index.html").read_text()

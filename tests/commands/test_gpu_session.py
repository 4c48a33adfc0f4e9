"""`nox -s gpu` itself. Stand-ins play nvidia-smi and torch, so this says nothing of CUDA."""

import subprocess
import sys

from support.engine import fake_gpus
from support.workspace import REPOSITORY, standin_environment


def check(workspace, *arguments, **env):
    command = [sys.executable, REPOSITORY / "tests/gpu/check.py", *arguments]
    options = {"cwd": workspace.folder, "env": workspace.env | env}
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 1
    return done.stderr


def test_with_no_gpu_it_says_so_and_fails(workspace):
    assert check(workspace).startswith("There is no GPU to test on")


def test_it_names_each_failure(workspace, tmp_path):
    python = standin_environment(tmp_path / "own", "2.10.0+cu128", "12.8")
    gpus = fake_gpus(tmp_path, "0, GPU-a, Stand-in, 580.1, 9.0")
    errors = check(workspace, "--interpreter", python, **gpus)
    assert "FAILED locally: triton-reduce-overhead: " in errors
    assert "FAILED locally: a busy GPU: cannot fill it" in errors
    assert "FAILED in a container: nothing ran: No Docker engine answers" in errors

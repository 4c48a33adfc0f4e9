"""Disks that really are full or read-only. Mounting one takes root, or sudo."""

import os
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.workspace import FIXED_IN_2_11

pytestmark = pytest.mark.e2e


def as_root(*command):
    sudo = ["sudo", "--non-interactive"] * bool(os.geteuid())
    return subprocess.run([*sudo, *command], capture_output=True).returncode == 0


@pytest.fixture
def disk():
    # With a short path, so that it can be TMPDIR.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        if not as_root("mount", "-t", "tmpfs", "-o", "size=32m,mode=777", "tmpfs", folder):
            pytest.skip("needs the right to mount a tmpfs")
        yield Path(folder)
        assert as_root("umount", "--lazy", folder)


def fill(disk, leaving=0):
    free = os.statvfs(disk)
    (disk / "ballast").write_bytes(b"x" * (free.f_bavail * free.f_frsize - leaving))


@pytest.fixture
def project(workspace, index):
    index.add_torch("2.10.0")
    index.add_torch("2.11.0", extra={"torch/ballast.so": os.urandom(2_000_000)})
    workspace.write("matrix.yaml", "torch: [2.10, 2.11]")
    workspace.case("bug", FIXED_IN_2_11)
    return workspace


@pytest.mark.parametrize("place", ["store", "read-only store", "cache", "temporary folder"])
def test_the_run_stops_with_a_message_and_the_next_does_the_rest(project, disk, place):
    arguments = ["--reports", disk if "store" in place else "reports"]
    variable = {"cache": "REPROMATRIX_CACHE_DIR", "temporary folder": "TMPDIR"}.get(place)
    project.env |= {variable: str(disk)} if variable else {}
    project.run(*arguments, "--torch", "2.10")
    page = project.folder / arguments[1] / "index.html"
    before = page.read_text()

    if place == "read-only store":
        assert as_root("mount", "-o", "remount,ro", disk)
    else:
        fill(disk, leaving=0 if place == "store" else 500_000)
    errors = project.cli("run", *arguments, status=3).err
    assert "Free some" in errors.splitlines()[-1]
    assert page.read_text() == before
    kept = project.cli("status", "--json", *arguments).outcomes("bug")
    assert kept[0] == "reproduces"
    assert {*kept[1:]} <= {"error", "not-run"}

    assert as_root("mount", "-o", "remount,rw", disk)
    (disk / "ballast").unlink(missing_ok=True)
    assert project.run(*arguments).case("bug")["summary"].startswith("Fixed in 2.11.0;")

"""Which engines can be used. A stand-in plays each, and answers only the first questions."""

import json
import os
import socketserver
import tempfile
import threading
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest

import docker
from repromatrix.backends.docker import engine as engine_module
from repromatrix.backends.docker.engine import Engine, UnusableEngine
from repromatrix.backends.settings import BackendSettings
from repromatrix.commands.doctor import examine

DOCKER = {"OSType": "linux", "Architecture": "x86_64", "MemoryLimit": True, "PidsLimit": True}
PODMAN = DOCKER | {"Architecture": "amd64", "Components": [{"Name": "Podman Engine"}]}


@pytest.fixture
def answers(monkeypatch):
    """What the stand-in says of itself. It is at rootless Podman's socket, and in DOCKER_HOST."""
    answers = {"ApiVersion": "1.41"}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + json.dumps(answers).encode())

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "podman").mkdir()
        path = f"{folder}/podman/podman.sock"
        monkeypatch.setenv("DOCKER_HOST", f"unix://{path}")
        monkeypatch.setenv("DOCKER_CONFIG", folder)
        monkeypatch.setenv("XDG_RUNTIME_DIR", folder)
        monkeypatch.setattr(engine_module, "platform_name", lambda: "linux-x86_64")
        with socketserver.UnixStreamServer(path, Handler) as server:
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            yield answers
            server.shutdown()


def test_podman_is_found_at_its_own_socket_where_docker_does_not_answer(answers, monkeypatch):
    def no_docker(**options):
        raise docker.errors.DockerException

    answers |= PODMAN
    monkeypatch.delenv("DOCKER_HOST")
    monkeypatch.setattr(docker, "from_env", no_docker)
    assert (Engine().name, Engine().platform) == ("Podman", "linux-x86_64")


@pytest.mark.parametrize(
    ("version", "driver", "has_limits"),
    [("1", "systemd", False), ("2", "cgroupfs", False), ("2", "systemd", True)],
)
@pytest.mark.parametrize("rootless", [{"SecurityOptions": ["name=rootless"]}, {"Rootless": True}])
def test_rootless_limits_need_cgroup_v2_and_systemd(answers, rootless, version, driver, has_limits):
    answers |= PODMAN | rootless | {"CgroupVersion": version, "CgroupDriver": driver}
    assert Engine().has_limits is has_limits


def test_an_engine_of_another_platform_still_builds_the_image_that_is_the_fix(answers, monkeypatch):
    answers |= PODMAN
    monkeypatch.setattr(engine_module, "platform_name", lambda: "darwin-arm64")
    with pytest.raises(UnusableEngine, match=r"podman run .*repromatrix images runner"):
        Engine()
    assert Engine(only_builds=True).platform == "linux-x86_64"


def test_a_run_first_says_why_it_does_not_use_an_engine_that_answers(answers, workspace, index):
    answers |= DOCKER | {"Architecture": "vax"}
    index.add_torch("2.10.0")
    workspace.case("bug", "import torch")
    errors = workspace.cli("plan", "--torch", "2.10", DOCKER_HOST=os.environ["DOCKER_HOST"]).err
    assert errors.startswith("Docker answers, but cannot be used: it runs linux-vax")
    assert "with your rights" in errors


def test_the_doctor_names_the_fix_for_docker_from_snap(answers):
    answers |= DOCKER | {"DockerRootDir": "/var/snap/docker/common/var-lib-docker"}
    first = next(examine(BackendSettings(), []))
    assert (first.level, "snap remove docker" in first.text) == ("fault", True)


@pytest.mark.parametrize(
    ("platform", "installed", "advice"),
    [
        ("linux-x86_64", ["podman"], "Start it with `systemctl --user"),
        ("darwin-arm64", ["podman"], "Start it with `podman machine start`"),
        ("linux-x86_64", ["podman", "docker"], "Start Docker, or start Podman"),
        ("linux-x86_64", ["docker"], "No Docker engine answers"),
    ],
)
def test_the_advice_is_for_what_is_installed(monkeypatch, platform, installed, advice):
    monkeypatch.delenv("DOCKER_HOST", raising=False)
    monkeypatch.setattr(engine_module, "platform_name", lambda: platform)
    monkeypatch.setattr(engine_module.shutil, "which", installed.__contains__)
    assert advice in str(engine_module._unreachable(OSError()))

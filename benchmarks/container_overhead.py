"""What a container adds to an attempt. The goal is at most 1.5 s.

    .venv/bin/python benchmarks/container_overhead.py

It makes whole attempts of an empty script, on each backend in turn. It needs a Docker engine, and
takes REPROMATRIX_BASE_IMAGE and REPROMATRIX_INSTALL_NETWORK as the command line does.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from repromatrix import config
from repromatrix.backends.docker.backend import Docker
from repromatrix.backends.local import LocalBackend
from repromatrix.backends.protocol import Backend
from repromatrix.backends.settings import BackendSettings
from repromatrix.environments.environment import Environment
from repromatrix.environments.interpreters import describe
from repromatrix.execute.attempt import ScriptSetup, run_script
from repromatrix.matrix.mirrors import read_mirrors
from repromatrix.model.records import Limits

GOAL_SECONDS = 1.5
ROUNDS = 20


def setup_on(backend: Backend, python: str) -> ScriptSetup:
    found = describe(backend, Path(python))
    assert found
    fingerprint = backend.storage.fingerprint(found.prefix)
    environment = Environment(found.executable, found.prefix, found.base_prefix, True, fingerprint)
    return ScriptSetup(backend, environment, Limits(60, 2 * 10**9, 60))


def seconds_for(setup: ScriptSetup) -> float:
    started = time.perf_counter()
    attempt = run_script(setup, "pass")
    assert (attempt.ending.exit_code, attempt.probe.end) == (0, "normal"), attempt
    return time.perf_counter() - started


def main() -> int:
    with tempfile.TemporaryDirectory() as cache:
        settings = BackendSettings.read("docker", config.base_image(), config.install_network())
        docker = Docker(settings, read_mirrors(), Path(cache), print)
        setups = (
            setup_on(LocalBackend(Path(cache)), sys.executable),
            setup_on(docker.plain, "python3"),
        )
        rounds = [[seconds_for(setup) for setup in setups] for _ in range(ROUNDS)]
        docker.engine.api.remove_volume(docker.volume.name)
    local, contained = map(statistics.median, zip(*rounds, strict=True))
    added = contained - local
    print(f"median of {ROUNDS}: local {local:.2f} s, Docker {contained:.2f} s")
    print(f"a container adds {added:.2f} s, which is {added / GOAL_SECONDS:.0%} of the goal")
    return int(added > GOAL_SECONDS)


if __name__ == "__main__":
    sys.exit(main())

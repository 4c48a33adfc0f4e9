"""kill -9 and Ctrl-C. REPROMATRIX_TEST_KILLS=200 makes the long check of it."""

import os

import pytest

from support.engine import ENGINE_VARIABLES, connected, containers_of
from support.kills import kill_repeatedly
from support.workspace import wait_until

pytestmark = pytest.mark.e2e


def test_a_run_stopped_at_any_moment_loses_nothing_and_leaves_nothing(workspace, index):
    index.add_torch("2.10.0", "2.11.0")
    kills = int(os.environ.get("REPROMATRIX_TEST_KILLS", "3"))
    print(kill_repeatedly(workspace, index, kills, seed=7))


def test_nor_in_docker(workspace, index, image_python):
    index.add_torch("2.10.0", "2.11.0")
    workspace.env |= ENGINE_VARIABLES
    workspace.write("matrix.yaml", f"python: [{image_python}]")
    with connected(workspace.cache) as docker:

        def no_container_runs(run):
            states = (one["State"] for one in containers_of(docker, run.pid))
            return "running" not in states

        kill_repeatedly(
            workspace, index, 1, 11, lambda run: wait_until(lambda: no_container_runs(run), 20)
        )

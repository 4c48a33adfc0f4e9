"""Indexes that misbehave, runs that share a cache, and scripts that take all they can."""

import pytest

from support.workspace import FIXED_IN_2_11

pytestmark = pytest.mark.e2e

GREEDY = {
    "floods": ("while True: print('x' * 10_000)", "timed out"),
    "fills": (
        "import time\nfor n in range(60): open(str(n), 'wb').write(b'x' * 10**7); time.sleep(0.01)",
        "it filled its",
    ),
    "spawns": (
        "import subprocess\nfor _ in range(200): p = subprocess.Popen(['sleep', '60'])\np.wait()",
        "processes",
    ),
    "eats": ("import time\nhoard = b'x' * 400_000_000\ntime.sleep(9)", "used over 200 MB"),
}


@pytest.fixture
def project(workspace, index):
    index.add_torch("2.10.0", "2.11.0")
    workspace.write("matrix.yaml", "torch: [2.10, 2.11]")
    workspace.case("bug", FIXED_IN_2_11)
    workspace.env["UV_HTTP_TIMEOUT"] = "1"
    return workspace


@pytest.mark.parametrize("fault", ["stall", 503, "truncate"])
def test_an_index_at_fault_gives_errors_that_the_next_run_mends(project, index, fault):
    index.faults["/torch/"] = fault
    assert project.run(status=1).outcomes("bug") == ["error", "error"]
    index.faults = {"torch-2.11.0": fault}
    assert project.run(UV_HTTP_TIMEOUT="3").outcomes("bug") == ["reproduces", "error"]
    index.faults.clear()
    assert project.run("--record-only", UV_HTTP_TIMEOUT="30").outcomes("bug")[1] == "passes"


def test_two_runs_and_gc_share_a_cache_and_a_store(project):
    del project.env["UV_HTTP_TIMEOUT"]
    runs = [project.start("run", "--rerun") for _ in range(2)]
    while any(run.poll() is None for run in runs):
        project.cli("gc", "--yes")
    logs = [run.communicate()[1] for run in runs]
    assert [run.returncode for run in runs] == [0, 0], logs
    status = project.cli("status", "--json")
    assert status.case("bug")["summary"] == "Fixed in 2.11.0; reproduces on 2.10.0."
    told = sum(log.count(" s)") for log in logs)
    assert (sum(r["attempts"] for r in status.results("bug")), status.document["problems"]) == (
        told,
        [],
    )


def test_greedy_scripts_meet_their_limits_and_spare_the_others(project):
    del project.env["UV_HTTP_TIMEOUT"]
    for name, (body, _) in GREEDY.items():
        project.case(name, body, f"timeout = {1 if name == 'floods' else 60}")
    arguments = ["--torch", "2.10", "--jobs", "5", "--max-memory", "200MB"]
    output = project.run(*arguments, REPROMATRIX_MAX_PROCESSES="20")
    assert output.outcomes("bug") == ["reproduces"]
    for name, (_, reason) in GREEDY.items():
        assert reason in output.results(name)[0]["reason"]
    assert sum(path.stat().st_size for path in project.folder.rglob("*.jsonl")) < 1_000_000

"""Stops runs at seeded random moments, and checks what each leaves behind."""

import json
import random
import signal
import time
from collections import Counter
from contextlib import suppress

import psutil

from repromatrix.model.records import Attempt
from repromatrix.store.files import Store
from support.workspace import FIXED_IN_2_11, is_dead, wait_until

# Three on each side of the fix, and one of the other case in each cell.
ATTEMPTS = 8
PHASES = ("installing", "running", "storing", "rendering")


def kill_repeatedly(project, index, kills, seed, afterwards=lambda run: None):
    """Each run takes up where the last was stopped. Returns how many were stopped in each phase."""
    index.add("einx", "1.0")
    project.case("bug", FIXED_IN_2_11)
    project.case("other", "import einx, time\ntime.sleep(0.2)", dependencies=["einx"])
    draw, hits, rounds = random.Random(seed), Counter(), 0
    while hits.total() < kills:
        rounds += 1
        reports = project.folder / f"reports-{rounds}"
        arguments = ["run", "--torch", "2.10,2.11", "--jobs", "2", "--reports", reports]
        project.cli("gc", "--yes")
        project.cli("report", "--reports", reports)
        for phase in sorted(draw.choices(PHASES, k=min(5, kills - hits.total())), key=PHASES.index):
            before = stored_attempts(reports)
            run, told = stop_in(project.start(*arguments), phase, ATTEMPTS - before, draw)
            hits[phase] += run.returncode != 0
            assert stored_attempts(reports) >= before + told
            assert_whole(reports)
            afterwards(run)

        left = ATTEMPTS - stored_attempts(reports)
        output = project.cli(*arguments, "--json")
        assert (output.attempts, output.document["problems"]) == (left, [])
        assert output.case("bug")["summary"] == "Fixed in 2.11.0; reproduces on 2.10.0."
        assert output.outcomes("other") == ["passes", "passes"]
    return hits


def stored_attempts(reports):
    store = Store(reports / "results")
    assert store.damage == []
    return sum(isinstance(record, Attempt) for record in store.records)


def stop_in(run, phase, left, draw):
    """Also returns how many attempts it had told of as finished."""
    stop, lines = draw.choice([signal.SIGKILL, signal.SIGINT]), []
    longest = {"installing": 0.5, "running": 0.4, "storing": 0.01, "rendering": 0.15}[phase]

    def finished():
        return sum(" s)" in line for line in lines)

    with run:
        for line in run.stderr:
            lines.append(line)
            if {
                "installing": "install" in line.lower() or "Measuring" in line,
                "running": "Measuring" in line or "Confirming" in line,
                "storing": finished() > 0,
                "rendering": finished() >= left,
            }[phase]:
                break
        time.sleep(draw.uniform(0, longest))
        children = []
        with suppress(psutil.NoSuchProcess):
            children = psutil.Process(run.pid).children(recursive=True)
        run.send_signal(stop)
        lines += run.stderr
        run.stdout.read()
    assert "Traceback" not in "".join(lines), "".join(lines)
    assert run.returncode in (0, 130, -stop), "".join(lines)
    wait_until(lambda: all(is_dead(child.pid) for child in children), seconds=20)
    return run, finished()


def assert_whole(reports):
    assert len(json.loads((reports / "status.json").read_text())["cases"]) == 2
    for page in [reports / "index.html", reports / "pages/bug.html", *reports.rglob("*.html")]:
        assert page.read_text().rstrip().endswith("</html>")

"""What `repromatrix test` costs on top of plain pytest, and how its report scales.

    .venv/bin/python benchmarks/suite_overhead.py [--torch 2.8.0] [OPTIONS OF `test`]

The goal is that the first pass over a suite costs at most 1.2 times plain pytest. Both run a
synthetic suite in the same installed environment, in turn, with one thread. Costs are the CPU
seconds of the whole command and its children, so that other work on the machine matters less. Then
it times the report of 5,000 synthetic tests in three cells, and with Chromium how soon that opens.
"""

import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from repromatrix.analysis.results import Results
from repromatrix.analysis.suite_results import SuiteRuns
from repromatrix.config import cache_root
from repromatrix.model.case import Case, Suite
from repromatrix.model.cell import Cell
from repromatrix.model.observations import ExceptionInfo
from repromatrix.model.records import Attempt, PytestReport
from repromatrix.model.suite import WHOLE_SUITE
from repromatrix.report.suite_site import write_suite_report
from repromatrix.store.files import Store

GOAL_RATIO, GOAL_OPENING_SECONDS = 1.2, 1.0
ROUNDS = 3
SUITE = """
import pytest, torch

@pytest.mark.parametrize("seed", range(1000))
def test_gradient(seed):
    torch.manual_seed(seed)
    weights = torch.randn(6, 6, dtype=torch.double, requires_grad=True)
    assert torch.autograd.gradcheck(lambda w: torch.softmax(w @ w, 1), [weights])

@pytest.mark.parametrize("size", range(1, 6))
def test_compiled(size):
    compiled = torch.compile(lambda x: x.sin() + size, backend="aot_eager")
    torch.testing.assert_close(compiled(torch.ones(size)), torch.ones(size).sin() + size)
"""


def cpu_seconds(command: list[str], folder: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    env = {**os.environ, "OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
    subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def installed_python(run: Attempt) -> Path:
    """Of the cached environment that has the packages of this run."""
    wanted = {f"{name.replace('-', '_')}-{version}" for name, version in run.conditions.packages}
    for site in cache_root().glob("builds/*/*/lib/python3*/site-packages"):
        if {path.stem.lower() for path in site.glob("*.dist-info")} == wanted:
            return site.parents[2] / "bin/python"
    raise SystemExit("The environment has left the cache.")


def ratio_to_pytest(folder: Path, options: list[str]) -> tuple[float, Attempt]:
    project, reports = folder / "project", folder / "results"
    project.mkdir()
    (project / "test_ops.py").write_text(SUITE)
    ours = [sys.executable, "-m", "repromatrix", "test", "--backend", "local", "--rerun"]
    ours += ["--env", "OMP_NUM_THREADS", *options, "--reports"]
    # Once unmeasured, to install the environment and write its bytecode.
    cpu_seconds([*ours, str(reports)], project)
    run = next(one for one in Store(reports / "results").records if isinstance(one, Attempt))
    plain = [str(installed_python(run)), "-B", "-m", "pytest", "-p", "no:cacheprovider"]
    rounds = [
        (cpu_seconds(plain, project), cpu_seconds([*ours, str(reports)], project))
        for _ in range(ROUNDS)
    ]
    print("CPU seconds of pytest and of `test`:", *(f"{a:.1f}, {b:.1f};" for a, b in rounds))
    return statistics.median(b / a for a, b in rounds), run


def large_report(folder: Path, model: Attempt) -> Path:
    """One test in fifty fails on the oldest torch, in one of ten ways."""
    suite, runs = Case(WHOLE_SUITE, "", model.script, suite=Suite()), []
    for torch in ("2.7.1", "2.8.0", "2.16.0"):
        reports = [PytestReport(f"test_{n // 100}.py::test[{n}]", "passed") for n in range(5000)]
        for n in range(0, 5000, 50) if torch == "2.7.1" else ():
            link = ExceptionInfo(("RuntimeError",), f"failure {'abcdefghij'[n // 500]}")
            reports[n] = replace(reports[n], outcome="failed", links=(link,), text="frame\n" * 500)
        trial = replace(model.trial, cell=Cell(torch, model.trial.cell.python, "cpu"))
        probe, smoke_test = replace(model.probe, torch=()), replace(model.smoke_test, torch=torch)
        run = replace(model, id=torch, trial=trial, probe=probe, smoke_test=smoke_test)
        runs.append(replace(run, requirements=(), reports=tuple(reports)))
    started = time.process_time()
    whole, tests = SuiteRuns(suite, Results({WHOLE_SUITE: suite}, runs)).verdicts()
    page = write_suite_report(folder / "large", whole, tests, [])
    assert "100 of 5000 tests changed" in page.read_text()
    seconds, size = time.process_time() - started, page.stat().st_size / 1000
    print(f"5,000 tests in 3 cells: {seconds:.1f} CPU seconds, and an overview of {size:.0f} kB")
    return page


def seconds_to_open(page_path: Path) -> float:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(page_path.as_uri())
        return page.evaluate("performance.getEntriesByType('navigation')[0].duration") / 1000


def main() -> int:
    with tempfile.TemporaryDirectory() as name:
        ratio, run = ratio_to_pytest(Path(name), sys.argv[1:] or ["--torch", "2.8.0"])
        figures = {"ratio to plain pytest": (ratio, GOAL_RATIO)}
        page = large_report(Path(name), run)
        if shutil.which("chromium"):
            figures["seconds to open the report"] = seconds_to_open(page), GOAL_OPENING_SECONDS
    for figure, (value, goal) in figures.items():
        print(f"{figure}: {value:.2f} ({value / goal:.0%} of the goal, {goal})")
    return int(any(value > goal for value, goal in figures.values()))


if __name__ == "__main__":
    sys.exit(main())

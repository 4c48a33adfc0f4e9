"""What the probe makes of the ways in which scripts measure themselves."""

import ast
import subprocess
import sys

import pytest

from repromatrix.execute.usage import usage_of
from repromatrix.probe import HOOK_SCRIPTS

# The clock moves only when the script calls `work`.
HARNESS = """
import sys, time
clock = [0.0]
def work(seconds): clock[0] += seconds
time.time = time.perf_counter = lambda: clock[0]
import repromatrix_time, repromatrix_memory
seen = repromatrix_time.watch("/own/"), repromatrix_memory.watch("/own/", lambda *_, **__: None)
exec(compile(sys.argv[1], "/own/script.py", "exec"))
work(1)
print(seen[0]() | seen[1]())
"""
LIBRARIES = {
    "triton/testing.py": "def do_bench(f, quantiles=None): return [2.0, 1.0] if quantiles else 2.0",
    "torch/cuda/memory.py": "peak = [0]\ndef reset_peak_memory_stats(): peak[0] = 0",
    "torch/cuda/__init__.py": "from .memory import *\n_initialized = True\n"
    "def device_count(): return 1\ndef max_memory_allocated(device): return peak[0]",
}


@pytest.fixture
def watch(tmp_path):
    for name, text in LIBRARIES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)

    def run(script):
        env = {"PYTHONPATH": f"{HOOK_SCRIPTS[0].parent}:{tmp_path}"}
        command = [sys.executable, "-SB", "-c", HARNESS, script]
        return ast.literal_eval(subprocess.check_output(command, env=env, text=True))

    return run


@pytest.mark.parametrize(
    ("script", "timings"),
    [
        ("a = time.time()\nwork(2)\nwork(0 / (time.time() - a))", {"line 3": 2}),
        ("a = time.time()\nwork(1)\nwhile time.time() - a < 99: work(1)", {"line 3": 1}),
        ("end = time.time() + 99\nwhile time.time() < end: work(1)", {"line 2": 1}),
        ("end = time.time() + 99\nwhile end > time.time(): work(1)", {"line 2": 1}),
        ("work(1)\nassert time.time() < 99.0", {}),
        ("import timeit\ntimeit.repeat(lambda: work(2), number=3)", {"line 2": 2}),
        (
            "import timeit\ncold = [9]\ntimeit.repeat(lambda: work((cold or [1]).pop()), number=1)",
            {"line 3": 1},
        ),
        (
            "import timeit\nfor size in 1, 9: timeit.repeat(lambda: work(size), number=3)",
            {"line 2": 5, "line 2, part 1 of 2": 1, "line 2, part 2 of 2": 9},
        ),
        (
            "for size in 1, 9: a = time.time(); work(size); time.time() - a",
            {"line 1": 5, "line 1, pass 1 of 2": 1, "line 1, pass 2 of 2": 9},
        ),
        (
            "from datetime import datetime as D\nD.fromtimestamp(7) - D.fromtimestamp(5)",
            {"line 2": 2},
        ),
        ("import datetime as d\nd.datetime.now() - d.timedelta(1)", {}),
        ("from triton.testing import do_bench\ndo_bench(0, quantiles=[0.5, 0])", {"line 2": 0.002}),
    ],
)  # fmt: skip
def test_the_sections_that_a_script_times(watch, script, timings):
    assert watch(script)["timings"] == pytest.approx(timings, rel=0.02)


def test_a_pause_moves_no_part_of_a_long_loop(watch):
    script = "for n in range(99): a = time.time(); work(100 if n == 50 else 1); time.time() - a"
    assert list(watch(script)["timings"].values()) == [2, *[1] * 16]


def test_no_section_is_dropped_for_being_one_too_many(watch):
    script = "".join(f"a = time.time(); work({n}); time.time() - a\n" for n in range(1, 14))
    assert sorted(watch(script)["timings"].values()) == list(range(1, 14))


def test_a_gpu_peak_outlasts_the_scripts_reset(watch):
    script = "from torch import cuda\ncuda.peak[0] = 9\ncuda.reset_peak_memory_stats()"
    assert watch(script)["gpu_memory"] == 9


@pytest.mark.parametrize(("step", "is_leak"), [(10**6, True), (10**4, False)])
def test_a_leak_is_seen_beside_a_large_model(step, is_leak):
    records = [
        {"event": "memory", "pid": 1, "at": n, "importing": 0, "used": 10**9 + n * step}
        for n in range(30)
    ]
    assert usage_of(records, [{"pid": 1, "torch": "2.8", "ended_at": 30}]).kept_growing is is_leak

"""Times a script's own work, and notices how long other programs kept it waiting."""

from __future__ import annotations

import os
import sys
import time

from repromatrix_swap import CLOCKS, after_import, around_imports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, Iterator

MAX_SECTIONS, MAX_PARTS = 12, 16
now = time.perf_counter


def counters() -> list[float]:
    """Seconds so far: in all, waiting for a core, used by other programs, and used by the host."""
    try:
        with open("/proc/stat") as file:
            ticks = [int(word) / os.sysconf("SC_CLK_TCK") for word in file.readline().split()[1:9]]
    except OSError:
        # Only Linux has these. Elsewhere, a load above the number of cores counts as all lost.
        lost = now() if os.getloadavg()[0] > (os.cpu_count() or 1) else 0.0
        return [now(), lost, lost, 0.0]
    waited = 0.0
    for thread in os.listdir("/proc/self/task"):
        try:
            with open(f"/proc/self/task/{thread}/schedstat") as file:
                waited += int(file.read().split()[1]) / 1e9
        except OSError:
            continue
    others = sum(ticks[:3]) - sum(os.times()[:4])
    return [now(), waited, others, ticks[7] / (os.cpu_count() or 1)]


def is_compiling() -> bool:
    frame: Any = sys._getframe()
    while frame and not frame.f_code.co_name.endswith(("compile_inner", "bw_compiler")):
        frame = frame.f_back
    return bool(frame)


def compile_seconds() -> float:
    """By Dynamo's own timers, for frames and for the backward graphs that it compiles later."""
    timers = getattr(sys.modules.get("torch._dynamo.utils"), "compilation_time_metrics", {})
    ends = (".compile_inner", ".bw_compiler")
    return float(sum(sum(times) for name, times in timers.items() if name.endswith(ends)))


class Timing:
    """One pass through a section, or all that share a start or a timer, which then are repeats."""

    def __init__(self, source: object) -> None:
        self.source, self.seconds, self.repeats = source, 0.0, 0


def watch_timers(folder: str, sections: dict[str, list[Timing]]) -> None:
    """Adds whatever the script times to `sections`."""

    def is_called_by_script() -> bool:
        return sys._getframe(2).f_code.co_filename.startswith(folder)

    def timing_of(source: object) -> Timing:
        # By all of the script's lines on the stack, since one helper may time several things.
        frame: Any = sys._getframe()
        lines = []
        while frame:
            if frame.f_code.co_filename.startswith(folder):
                lines.append(f"line {frame.f_lineno}")
            frame = frame.f_back
        name = " from ".join(lines[:3])
        if name not in sections and len(sections) >= MAX_SECTIONS:
            name = f"lines beyond the first {MAX_SECTIONS} that it times"
        timings = sections.setdefault(name, []) if lines else []
        if not timings or timings[-1].source is not source:
            timings.append(Timing(source))
        return timings[-1]

    def record(source: object, seconds: float, repeats: int = 1) -> None:
        if repeats:
            timing = timing_of(source)
            # A timer's best batch counts, since its first may be a warm-up.
            best = timing.seconds / timing.repeats if timing.repeats else float("inf")
            timing.repeats += repeats
            timing.seconds = min(best, seconds / repeats) * timing.repeats

    def watched(clock: Callable[[], Any], number: Any, unit: float) -> Callable[..., Any]:
        first_looks: dict[float, Any] = {}

        def measure(start: Any, end: Any) -> None:
            # A loop that runs for a set time gets slower by making fewer laps in it.
            timing = timing_of(start)
            timing.seconds = abs(number(end) - number(start)) * unit
            timing.repeats += 1

        def against_deadline(compare: Callable[[Any, Any], bool]) -> Callable[[Any, Any], bool]:
            def method(self: Any, other: Any) -> bool:
                if type(other) is number and first_looks.setdefault(other, self) is not self:
                    measure(first_looks[other], self)
                return compare(self, other)

            return method

        class Reading(number):  # type: ignore[misc]
            """Subtracting one reading of a clock from another is how a script times a section."""

            __lt__, __le__ = against_deadline(number.__lt__), against_deadline(number.__le__)
            __gt__, __ge__ = against_deadline(number.__gt__), against_deadline(number.__ge__)

            def __sub__(self, other: Any) -> Any:
                if type(other) is Reading:
                    measure(other, self)
                return number(self) - (number(other) if type(other) is Reading else other)

            def __reduce__(self) -> Any:
                return number, (number(self),)

        # A class that keeps a clock as an attribute passes itself to it.
        return lambda *_: Reading(clock()) if is_called_by_script() else clock()

    def patch_timeit(timeit: Any) -> None:
        """torch.utils.benchmark times through this method too."""
        original = timeit.Timer.timeit

        def run(self: Any, number: int = timeit.default_number) -> Any:
            seconds = original(self, number)
            # Not the timer itself, which holds the script's tensors.
            record(vars(self).setdefault("_source", object()), seconds, number)
            return seconds

        timeit.Timer.timeit = run

    def patch_datetime(module: Any) -> None:
        """A built-in class cannot be changed, so the script alone is handed a subclass."""
        original = vars(module).pop("datetime")

        class datetime(original):  # type: ignore[misc, valid-type]
            def __sub__(self, other: Any) -> Any:
                difference = super().__sub__(other)
                if type(other) is datetime:
                    record(other, abs(difference.total_seconds()))
                return difference

        def attribute(name: str) -> Any:
            if name != "datetime":
                raise AttributeError(f"module 'datetime' has no attribute '{name}'")
            return datetime if is_called_by_script() else original

        module.__getattr__ = attribute

    def patch_gpu_timer(owner: Any, name: str) -> None:
        original = getattr(owner, name)

        def timer(*args: Any, **options: Any) -> Any:
            milliseconds = original(*args, **options)
            if is_called_by_script():
                # Asked for quantiles, Triton gives several.
                first = milliseconds[0] if isinstance(milliseconds, list) else milliseconds
                record(object(), first / 1000)
            return milliseconds

        setattr(owner, name, timer)

    for name in CLOCKS:
        setattr(time, name, watched(getattr(time, name), float, 1))
        setattr(time, f"{name}_ns", watched(getattr(time, f"{name}_ns"), int, 1e-9))
    after_import("timeit", patch_timeit)
    after_import("datetime", patch_datetime)
    after_import("torch.cuda.streams", lambda module: patch_gpu_timer(module.Event, "elapsed_time"))
    after_import("triton.testing", lambda module: patch_gpu_timer(module, "do_bench"))


def summary_of(name: str, timings: list[Timing]) -> Iterator[tuple[str, float]]:
    """Yields the section's mean, and the median of each of its parts.

    A loop may time several sizes or dtypes on one line, of which the largest hides the others.
    """
    total = len(timings)
    yield name, sum(one.seconds for one in timings) / sum(one.repeats for one in timings)
    parts = total if total <= MAX_PARTS else min(MAX_PARTS, total // 3)
    for number in range(parts if parts > 1 else 0):
        part = timings[number * total // parts : (number + 1) * total // parts]
        word = "pass" if sum(one.repeats for one in part) == 1 else "part"
        means = sorted(one.seconds / one.repeats for one in part)
        yield f"{name}, {word} {number + 1} of {parts}", means[len(means) // 2]


def watch(folder: str) -> Callable[[], dict[str, Any]]:
    sections: dict[str, list[Timing]] = {}
    # The counters' values at the start, and then with all that they gained during imports.
    excluded = counters()
    importing_to_compile = [0.0]

    def before_import() -> Callable[[], None]:
        before = counters()

        def after() -> None:
            excluded[:] = [sum_ + b - a for sum_, a, b in zip(excluded, before, counters())]
            if is_compiling():
                importing_to_compile[0] += now() - before[0]

        return after

    def seen() -> dict[str, Any]:
        seconds, waited, others, stolen = (b - a for a, b in zip(excluded, counters()))
        compiling = max(0.0, compile_seconds() - importing_to_compile[0])
        return {
            "seconds": max(0.0, seconds - compiling),
            "compile_seconds": compiling,
            "timings": dict(pair for one in sections.items() for pair in summary_of(*one)),
            # A script with more threads than cores waits for itself, which is its own cost.
            "waited": min(1.0, max(0.0, min(waited, others) + stolen) / seconds),
        }

    watch_timers(folder, sections)
    around_imports(folder, before_import)
    return seen


def profile() -> Callable[[], dict[str, Any]]:
    """Runs torch's profiler from the import of torch to the end."""
    running = []

    def start(torch: Any) -> None:
        if hasattr(torch, "profiler"):
            running.append(torch.profiler.profile())
            running[0].start()

    def seen() -> dict[str, Any]:
        if not running:
            return {}
        profiler = running.pop()
        profiler.stop()
        microseconds = {
            one.key: one.self_cpu_time_total + getattr(one, "self_device_time_total", 0)
            for one in profiler.key_averages()
        }
        return {"operators": {name: value / 1e6 for name, value in microseconds.items()}}

    after_import("torch", start)
    # A forked child has none of the profiler's threads.
    os.register_at_fork(after_in_child=running.clear)
    return seen

"""Samples the memory that a process uses for the script's own work, without what imports took."""

from __future__ import annotations

import _thread
import os
import resource
import sys
import time

from repromatrix_swap import after_import, around_imports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

INTERVAL = 0.02
# A sample is written only if it differs this much from the last.
STEP = 2**19
now = time.monotonic


def sizes(file: str) -> dict[str, int]:
    with open(f"/proc/self/{file}", errors="replace") as lines:
        rows = [line.split() for line in lines if line.endswith(" kB\n")]
    return {row[0].rstrip(":"): int(row[1]) * 1024 for row in rows}


def resident() -> tuple[int, int]:
    """The bytes now and at the peak. Pages of files, such as torch's libraries, are left out."""
    if sys.platform != "linux":
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return peak, peak
    status = sizes("status")
    files = status.get("RssFile", 0)
    return status["VmRSS"] - files, status["VmHWM"] - files


class Sampler:
    def __init__(self, note: Callable[..., None], is_fork: bool = False) -> None:
        self.note, self.is_fork = note, is_fork
        self.excluded, self.peak = resident()
        self.inherited = self.excluded
        self.written = 0
        self.is_importing = False
        self.import_seconds = 0.0
        # Unlike a thread of `threading`, the script cannot see this one or wait for it.
        _thread.start_new_thread(self.run, ())

    def run(self) -> None:
        while True:
            time.sleep(INTERVAL)
            self.sample()

    def sample(self) -> None:
        excluded, (current, peak) = self.excluded, resident()
        if self.is_importing or excluded != self.excluded:
            return
        # The kernel's own record of the peak shows what came and went between two samples.
        if peak > max(self.peak, current) + STEP:
            self.write(peak - excluded)
        self.peak = max(peak, self.peak)
        if self.is_fork and sys.platform == "linux":
            # Copying a page of the parent's takes memory, though the resident size stays the same.
            current = max(current, self.inherited + sizes("smaps_rollup")["Private_Dirty"])
        self.write(current - excluded)

    def write(self, used: int) -> None:
        if abs(used - self.written) >= STEP:
            self.written = used
            self.note("memory", at=now(), importing=self.import_seconds, used=max(0, used))

    def before_import(self) -> Callable[[], None]:
        self.sample()
        self.is_importing = True
        before, began = resident()[0], now()

        def after() -> None:
            current, self.peak = resident()
            self.excluded += current - before
            self.import_seconds += now() - began
            self.is_importing = False

        return after


def watch(folder: str, note: Callable[..., None]) -> Callable[[], dict[str, Any]]:
    samplers, gpu_peaks = [Sampler(note)], [0]

    def note_gpu_peak() -> None:
        cuda: Any = sys.modules.get("torch.cuda")
        if getattr(cuda, "_initialized", False) and not samplers[-1].is_fork:
            gpu_peaks.append(sum(map(cuda.max_memory_allocated, range(cuda.device_count()))))

    def patch_reset(memory: Any) -> None:
        """A script that measures its own peaks makes torch forget each of them."""
        original = memory.reset_peak_memory_stats

        def reset(*args: Any, **options: Any) -> None:
            note_gpu_peak()
            original(*args, **options)

        memory.reset_peak_memory_stats = reset

    def seen() -> dict[str, Any]:
        samplers[-1].sample()
        note_gpu_peak()
        return {
            "ended_at": now(),
            "importing": samplers[-1].import_seconds,
            "gpu_memory": 0 if samplers[-1].is_fork else max(gpu_peaks),
        }

    after_import("torch.cuda.memory", patch_reset)
    around_imports(folder, lambda: samplers[-1].before_import())
    os.register_at_fork(after_in_child=lambda: samplers.append(Sampler(note, is_fork=True)))
    return seen

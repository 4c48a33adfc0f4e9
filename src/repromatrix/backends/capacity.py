"""How much a run takes of this machine, where no option says."""

import os
import sys

import psutil

_USUAL_MEMORY = 8 * 10**9
_MEMORY_PER_JOB = 2 * 10**9


def default_memory_limit() -> int:
    """It is below the machine's memory, so that it is met before the host's OOM killer."""
    return min(_USUAL_MEMORY, int(psutil.virtual_memory().total) * 3 // 4)


def default_jobs() -> int:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return max(1, min(cores, int(psutil.virtual_memory().total) // _MEMORY_PER_JOB))

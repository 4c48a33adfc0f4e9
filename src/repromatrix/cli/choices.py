"""From options to what a run needs, with the defaults that depend on this machine."""

import os
from pathlib import Path

import psutil

from repromatrix.environments.budget import DEFAULT_BUDGET
from repromatrix.matrix.axes import parse_flags
from repromatrix.matrix.file import parse_image
from repromatrix.model.text import parse_size
from repromatrix.runner.bench import Allowance
from repromatrix.runner.plan import Selection

NO_CELLS = "Every cell was left out. Choose other versions: `repromatrix plan` says why."

_DEFAULT_MEMORY = 8 * 10**9
_MEMORY_PER_JOB = 2 * 10**9


def select(
    matrix: Path | None,
    profile: str | None,
    torch: list[str] | None,
    python: list[str] | None,
    cuda: list[str] | None,
    cells: list[str] | None,
    interpreters: list[str] | None,
    images: list[str] | None,
    all_patches: bool = False,
) -> Selection:
    flags = parse_flags({"torch": torch or [], "python": python or [], "cuda": cuda or []})
    return Selection(
        matrix,
        profile,
        flags,
        tuple(cells or ()),
        tuple(interpreters or ()),
        tuple(parse_image(name, "--image") for name in images or ()),
        all_patches,
    )


def allowance(max_memory: str | None, timeout: float | None, cold: bool = False) -> Allowance:
    if max_memory:
        return Allowance(parse_size(max_memory, "--max-memory"), timeout, cold)
    # Below the machine's memory, so that our limit is met before the host's OOM killer.
    return Allowance(min(_DEFAULT_MEMORY, psutil.virtual_memory().total * 3 // 4), timeout, cold)


def budget(max_disk: str | None) -> int:
    return parse_size(max_disk, "--max-disk") if max_disk else DEFAULT_BUDGET


def default_jobs() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, min(cores or 1, psutil.virtual_memory().total // _MEMORY_PER_JOB))

"""Reads the files of a project's working tree, which each run of its tests gets a copy of."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from repromatrix.cases.files import Files
from repromatrix.model.errors import InputError
from repromatrix.model.text import format_size

MAX_FILES = 50_000
MAX_BYTES = 200_000_000
# What tools leave behind. A virtual environment and most caches are known by a file in them.
_MADE_ANYWHERE = ("__pycache__", "node_modules")
_MADE_AT_THE_TOP = ("build", "dist")
_MARKERS = ("pyvenv.cfg", "CACHEDIR.TAG", "conda-meta")


def read_checkout(folder: Path, names: Iterable[str], reports: Path) -> tuple[Files, list[str]]:
    """The files under these names, and those of them that are programs."""
    files: dict[str, bytes] = {}
    executables, size = [], 0
    inside, left_out = folder.resolve(), reports.resolve()
    for path in (path for name in names for path in _walk(folder / name, folder)):
        name, real = path.relative_to(folder).as_posix(), path.resolve()
        # A link could lead anywhere.
        if name in files or not real.is_relative_to(inside) or real.is_relative_to(left_out):
            continue
        try:
            size += path.stat().st_size
            if size > MAX_BYTES or len(files) == MAX_FILES:
                raise InputError(
                    f"{folder.resolve()}: over the limit of {MAX_FILES} files or "
                    f"{format_size(MAX_BYTES)}, at {name}. Have git ignore what no test needs."
                )
            files[name] = path.read_bytes()
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}. Make it readable, or remove it.") from None
        if os.access(path, os.X_OK):
            executables.append(name)
    return tuple(sorted(files.items())), sorted(executables)


def _walk(path: Path, top: Path) -> Iterator[Path]:
    if path.is_file():
        parts = path.relative_to(top).parts
        if not any(part in _MADE_ANYWHERE or part.endswith(".egg-info") for part in parts):
            yield path
    elif path.is_dir() and not _is_left_out(path, top):
        for inner in sorted(path.iterdir()):
            yield from _walk(inner, top)


def _is_left_out(folder: Path, top: Path) -> bool:
    if folder == top:
        return False
    is_made = folder.name in _MADE_ANYWHERE or (
        folder.parent == top and folder.name in _MADE_AT_THE_TOP
    )
    is_a_loop = folder.is_symlink() and folder.parent.resolve().is_relative_to(folder.resolve())
    is_outside = not folder.resolve().is_relative_to(top.resolve())
    is_marked = any(os.path.exists(folder / name) for name in _MARKERS)
    return folder.name.startswith(".") or is_made or is_a_loop or is_outside or is_marked

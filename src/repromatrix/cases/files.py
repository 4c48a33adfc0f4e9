"""Reads the helper modules and data that go with a script."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from repromatrix.model.errors import InputError
from repromatrix.model.text import format_size, listing

# The files of cases/NAME.py are in cases/NAME.files.
FILES_SUFFIX = ".files"
_USUAL_NAMES = re.compile(r"(?i)repro|bug|main|run|test")
_MAX_FILES = 1000
_MAX_BYTES = 20_000_000

Files = tuple[tuple[str, bytes], ...]


def files_in(folder: Path) -> Iterator[Path]:
    """Less hidden files, caches, virtual environments and links, which could lead anywhere."""
    for parent, folders, names in os.walk(folder):
        folders[:] = [
            name
            for name in folders
            if not name.startswith((".", "__pycache__"))
            and not Path(parent, name, "pyvenv.cfg").exists()
        ]
        paths = (Path(parent, name) for name in names if not name.startswith("."))
        yield from (path for path in paths if path.is_file() and not path.is_symlink())


def read_files(folder: Path, paths: Iterable[Path]) -> Files:
    files: list[tuple[str, bytes]] = []
    size = 0
    for path in paths:
        try:
            size += path.stat().st_size
            if size > _MAX_BYTES or len(files) == _MAX_FILES:
                raise InputError(
                    f"{folder}: over the limit of {_MAX_FILES} files or {format_size(_MAX_BYTES)}. "
                    "Keep only what the script needs in it."
                )
            files.append((path.relative_to(folder).as_posix(), path.read_bytes()))
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}. Make it readable, or remove it.") from None
    return tuple(sorted(files))


def own_files(script: Path) -> Files:
    folder = script.with_suffix(FILES_SUFFIX)
    return () if folder.is_symlink() else read_files(folder, files_in(folder))


def script_and_files(folder: Path) -> tuple[Path, Files]:
    """A folder's script is the one at its top that no other file imports."""
    files = read_files(folder, files_in(folder))
    code = "\n".join(_text_of(data) for name, data in files if name.endswith(".py"))
    names = [name for name, _ in files if re.fullmatch(r"(?!setup\.|__init__)[^/]+\.py", name)]
    scripts = [name for name in names if not _is_imported(name, code)]
    if len(scripts) > 1:
        scripts = [name for name in scripts if _USUAL_NAMES.match(name)] or scripts
    if "repro.py" in names:
        scripts = ["repro.py"]
    if len(scripts) != 1:
        problem = f"{listing(scripts[:5])} could each be" if scripts else "no .py file in it can be"
        raise InputError(f"{folder}: {problem} the script. Name the one to run repro.py.")
    return folder / scripts[0], tuple(file for file in files if file[0] != scripts[0])


def helpers_in(files: Files, script: str) -> list[tuple[str, str]]:
    """The name and text of each module that the script imports, directly or through another."""
    left = {name: _text_of(data) for name, data in files if name.endswith(".py")}
    helpers = [("", script)]
    for _, code in helpers:
        helpers += [(name, left.pop(name)) for name in list(left) if _is_imported(name, code)]
    return helpers[1:]


def _text_of(module: bytes) -> str:
    return module.decode("utf-8-sig", errors="replace")


def _is_imported(path: str, code: str) -> bool:
    module = re.escape(path.partition("/")[0].removesuffix(".py"))
    return bool(re.search(rf"(?m)^[ \t]*(from|import|import [\w., ]*,) {module}\b", code))


def modules_in(files: Files) -> set[str]:
    return {name.partition("/")[0].removesuffix(".py") for name, _ in files if name.endswith(".py")}

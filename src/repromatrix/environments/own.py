"""A maintainer's own code: a folder is built into a wheel, and a wheel is named for its content."""

import io
import re
import secrets
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import parse_wheel_filename

from repromatrix.config import cache_root
from repromatrix.environments.build_copy import copy_for_build
from repromatrix.environments.environment import Unavailable
from repromatrix.model.case import package_name
from repromatrix.model.errors import HostError, InputError
from repromatrix.model.records import SetupFailureKind
from repromatrix.model.text import digest

# Relative, so that it holds in a container too, and stored results name no path of this machine.
_ADDRESS = re.compile(r"@ \./(own/\w+/[^/\s]+\.whl)")


@dataclass(frozen=True)
class OwnCode:
    name: str
    requirement: str
    modules: tuple[str, ...] = ()


def build_folder(folder: Path, run_uv: Callable[..., str]) -> OwnCode:
    if not any((folder / name).is_file() for name in ("pyproject.toml", "setup.py")):
        raise InputError(f"{folder}: has no pyproject.toml or setup.py. Name a package's folder.")
    with tempfile.TemporaryDirectory() as scratch:
        try:
            copy, output = copy_for_build(folder, Path(scratch, "source")), Path(scratch, "output")
        except OSError as error:
            cause = f"{error.filename}: {error.strerror}"
            raise HostError(f"{folder}: cannot be copied for its build ({cause}).") from None
        try:
            # By way of an sdist, as a release is built.
            run_uv("build", copy, "--out-dir", output, "--no-build-logs")
        except Unavailable as error:
            cause = str(error).replace(str(copy), str(folder))
            raise InputError(f"{folder}: {cause}. Make `uv build` work there.") from None
        return keep_wheel(next(output.glob("*.whl")))


def keep_wheel(wheel: Path) -> OwnCode:
    try:
        name = parse_wheel_filename(wheel.name)[0]
        with zipfile.ZipFile(wheel) as archive:
            paths = sorted(archive.namelist())
            content = digest(*(digest(path, archive.read(path)) for path in paths))
    except (OSError, ValueError, zipfile.BadZipFile):
        raise InputError(f"{wheel}: cannot be read as a wheel. Build it again.") from None
    kept = cache_root() / "own" / content / wheel.name
    if not kept.exists():
        kept.parent.mkdir(parents=True, exist_ok=True)
        Path(shutil.copy(wheel, kept.with_suffix(f".{secrets.token_hex(4)}"))).replace(kept)
    modules = {path.partition("/")[0].removesuffix(".py") for path in paths}
    return OwnCode(
        name,
        f"{name} @ ./own/{content}/{wheel.name}",
        tuple(sorted(filter(str.isidentifier, modules))),
    )


def is_own(requirement: str) -> bool:
    return bool(_ADDRESS.search(requirement))


def own_pins(requirements: Iterable[str]) -> dict[str, str]:
    found = {text: _ADDRESS.search(text) for text in requirements}
    return {package_name(text): address[0] for text, address in found.items() if address}


def unpacked(requirements: Iterable[str]) -> dict[str, bytes]:
    """The files inside the wheels that these name."""
    files: dict[str, bytes] = {}
    for wheel in own_wheels("\n".join(requirements)).values():
        with zipfile.ZipFile(io.BytesIO(wheel)) as archive:
            paths = (path for path in archive.namelist() if ".." not in path.split("/"))
            files |= {path: archive.read(path) for path in paths if not path.endswith("/")}
    return files


def own_wheels(requirements: str) -> dict[str, bytes]:
    """Reads the cached wheels of the local folders that these requirements name."""
    try:
        return {path: (cache_root() / path).read_bytes() for path in _ADDRESS.findall(requirements)}
    except OSError:
        detail = "the wheel of your folder has left the cache: run again"
        raise Unavailable(SetupFailureKind.SETUP_FAILED, detail) from None

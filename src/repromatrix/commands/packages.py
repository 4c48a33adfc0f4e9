"""Gives a case the packages of --with and --vary: releases, folders and git branches."""

import math
import re
from contextlib import nullcontext
from dataclasses import replace
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

from packaging.requirements import Requirement
from packaging.version import InvalidVersion, Version

from repromatrix.backends.local import LocalBackend
from repromatrix.cases.overrides import Overrides
from repromatrix.cases.schema import (
    MAX_COMBINATIONS,
    checked_library,
    checked_requirement,
    checked_vary_name,
    refuse_file,
)
from repromatrix.config import cache_root
from repromatrix.environments.branches import checked_out, pin_commit
from repromatrix.environments.own import OwnCode, build_folder, keep_wheel
from repromatrix.environments.uv import Uv
from repromatrix.matrix.mirrors import read_mirrors
from repromatrix.model.case import Case, package_name
from repromatrix.model.errors import InputError
from repromatrix.privacy import anonymous


def with_packages(case: Case, overrides: Overrides, script: Path) -> Case:
    """A package that an option names replaces the header's entry for it."""
    try:
        added = [_added(text, script.parent) for text in overrides.requirements]
    except ValueError as problem:
        raise InputError(f"--with: {problem}.") from None
    try:
        varied: dict[str, dict[str, OwnCode | None]] = {}
        for name, entries in map(_varied, overrides.vary):
            varied.setdefault(name, {}).update(entries)
    except ValueError as problem:
        raise InputError(f"--vary: {problem}.") from None

    names = {*varied, *(one.name for one in added)}
    kept = [_unpinned(text) if package_name(text) in names else text for text in case.dependencies]
    vary = {name: versions for name, versions in case.vary if name not in names}
    vary |= {name: tuple(entries) for name, entries in varied.items()}
    if math.prod(map(len, vary.values())) > MAX_COMBINATIONS:
        raise InputError(f"--vary: over {MAX_COMBINATIONS} combinations. List fewer.")
    own = {(name, text): code for name in varied for text, code in varied[name].items() if code}
    return replace(
        case,
        dependencies=tuple(dict.fromkeys([*kept, *(one.requirement for one in added)])),
        vary=tuple(sorted(vary.items())),
        sources=tuple((pin, code.requirement) for pin, code in own.items()),
        modules=tuple(sorted({name for code in (*added, *own.values()) for name in code.modules})),
    )


def _unpinned(text: str) -> str:
    requirement = Requirement(text)
    extras = f"[{','.join(sorted(requirement.extras))}]" if requirement.extras else ""
    return requirement.name + extras


def _added(text: str, script_folder: Path = Path()) -> OwnCode:
    if _is_on_this_machine(text):
        return _built(text)
    refuse_file(text, script_folder)
    if text.startswith("git+"):
        repository = re.search(r"([\w.-]+?)(\.git)?/?(@[^@]*)?$", re.sub(r"//[^/]*", "", text))
        text = f"{repository[1] if repository else 'name'} @ {text}"
    requirement = Requirement(checked_requirement(text))
    name = checked_library(requirement.name)
    if requirement.url and _is_on_this_machine(requirement.url):
        return _built(requirement.url)
    if requirement.url and requirement.url.startswith("git+"):
        requirement.url = pin_commit(requirement.url)
    return OwnCode(name, str(requirement))


def _varied(text: str) -> tuple[str, dict[str, OwnCode | None]]:
    name, _, values = text.partition("=")
    name, entries = checked_vary_name(name.strip()), [one.strip("= ") for one in values.split(",")]
    if not all(entries):
        raise ValueError(f"'{text}' lacks a version. Write it like einops=0.7.0,0.8.2")
    return name, dict(_entry(name, entry) for entry in entries)


def _entry(name: str, text: str) -> tuple[str, OwnCode | None]:
    if text.startswith("git+") and not text.startswith("git+file:"):
        return text, _added(f"{name} @ {text}")
    if not _is_on_this_machine(text):
        try:
            return Version(text).public, None
        except InvalidVersion:
            raise ValueError(f"'{text}' is no version, folder or git+URL. Name one") from None
    code = _built(text)
    if code.name != name:
        raise ValueError(f"'{text}' holds the package {code.name}, not {name}. Name its folder")
    return anonymous(unquote(re.sub(r"^git\+file:[^@]*/(?=[^/@])", "", text))), code


def _is_on_this_machine(text: str) -> bool:
    """A bare name is always a package, even if a folder has that name too."""
    is_relative = ("/" in text or text.endswith(".whl")) and not re.search("[@:]", text)
    return is_relative or text.startswith((".", "/", "~", "file:", "git+file:"))


@cache
def _built(text: str) -> OwnCode:
    if text.startswith("file:"):
        text = url2pathname(urlsplit(text).path)
    if text.endswith(".whl"):
        code = keep_wheel(Path(text).expanduser())
    else:
        is_branch = text.startswith("git+")
        with checked_out(pin_commit(text)) if is_branch else nullcontext(Path(text)) as folder:
            code = build_folder(
                folder.expanduser(), Uv(LocalBackend(cache_root()), read_mirrors()).run
            )
    checked_library(code.name)
    return code

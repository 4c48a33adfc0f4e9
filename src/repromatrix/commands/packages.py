"""Gives a case the packages of --with and --vary: releases, folders and git branches."""

import math
import re
from collections.abc import Container, Iterable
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
from repromatrix.cases.sources import with_requirements
from repromatrix.config import cache_root
from repromatrix.environments.branches import checked_out, pin_commit, refuse_login
from repromatrix.environments.own import OwnCode, build_folder, keep_wheel
from repromatrix.environments.uv import Uv
from repromatrix.matrix.mirrors import read_mirrors
from repromatrix.model.case import Case
from repromatrix.model.errors import InputError
from repromatrix.privacy import anonymous

_BUILD_FILES = ("pyproject.toml", "setup.py")


def with_packages(case: Case, overrides: Overrides, script: Path) -> Case:
    """A package that an option names replaces the header's entry for it."""
    added = added_packages(overrides.requirements, script.parent)
    try:
        varied: dict[str, dict[str, OwnCode | None]] = {}
        for name, entries in map(_varied, overrides.vary):
            varied.setdefault(name, {}).update(entries)
    except ValueError as problem:
        raise InputError(f"--vary: {problem}.") from None

    # A folder or URL has one version, so it gives way to those of --vary.
    added = [one for one in added if one.name not in varied or "@" not in one.requirement]
    added += header_sources(case, unless={*varied, *(one.name for one in added)})
    case = with_requirements(case, [one.requirement for one in added], varied)
    for text in case.dependencies:
        if (url := Requirement(text).url) and url not in case.source:
            refuse_login(url)
    vary = dict(case.vary) | {name: tuple(entries) for name, entries in varied.items()}
    if math.prod(map(len, vary.values())) > MAX_COMBINATIONS:
        raise InputError(f"--vary: over {MAX_COMBINATIONS} combinations. List fewer.")
    own = {(name, text): code for name in varied for text, code in varied[name].items() if code}
    return replace(
        case,
        supplied=(),
        vary=tuple(sorted(vary.items())),
        sources=tuple((pin, code.requirement) for pin, code in own.items()),
        modules=tuple(sorted({name for code in (*added, *own.values()) for name in code.modules})),
    )


def added_packages(texts: Iterable[str], script_folder: Path = Path()) -> list[OwnCode]:
    """Reads the values of --with. If two of them name one package, the later one counts."""
    try:
        added = [_added(text, script_folder) for text in texts]
    except ValueError as problem:
        raise InputError(f"--with: {problem}.") from None
    return list({one.name: one for one in added}.values())


def header_sources(case: Case, unless: Container[str]) -> list[OwnCode]:
    """The packages of its `[tool.uv.sources]`, apart from those that an option replaces."""
    codes = []
    brings_a_package = any(path.endswith(_BUILD_FILES) for path, _ in case.files)
    for source in case.uv_sources:
        name, text = source.name, source.text
        if name in unless:
            continue
        try:
            if source.problem:
                raise ValueError(source.problem)
            # Docker would confine a stranger's script, but not the build of a folder beside it.
            if brings_a_package and text.startswith("/"):
                raise ValueError(
                    "it came with the script, and building it runs its code outside any container. "
                    "If you trust it, name it with --with"
                )
            codes.append(_added(text))
            if codes[-1].name != name:
                raise ValueError(f"its source holds {codes[-1].name}. Name the right folder")
        except (ValueError, InputError) as problem:
            cause = str(problem).rstrip(".")
            raise InputError(f"{case.id}: tool.uv.sources.{name}: {cause}.") from None
    return codes


def _added(text: str, script_folder: Path = Path()) -> OwnCode:
    source, extras = without_extras(text)
    if _is_on_this_machine(source):
        return _built(source, extras)
    refuse_file(text, script_folder)
    if text.startswith("git+"):
        repository = re.search(r"([\w.-]+?)(\.git)?/?(@[^@]*)?$", re.sub(r"//[^/]*", "", source))
        text = f"{repository[1] if repository else 'name'}[{','.join(extras)}] @ {source}"
    requirement = Requirement(checked_requirement(text))
    name = checked_library(requirement.name)
    refuse_login(requirement.url or "")
    if requirement.url and _is_on_this_machine(requirement.url):
        return _built(requirement.url, requirement.extras)
    if requirement.url and requirement.url.startswith("git+"):
        requirement.url = pin_commit(requirement.url)
    return OwnCode(name, str(requirement))


def without_extras(text: str) -> tuple[str, list[str]]:
    """Splits a folder or an address from its extras, as in ./lib[test,gpu]."""
    match = re.fullmatch(r"(.+)\[([\w\s.,-]*)\]", text)
    return (match[1], match[2].replace(",", " ").split()) if match else (text, [])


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


def _built(text: str, extras: Iterable[str] = ()) -> OwnCode:
    if text.startswith("file:"):
        text = url2pathname(urlsplit(text).path)
    code = _built_once(text if text.startswith("git+") else str(Path(text).expanduser().resolve()))
    requirement = Requirement(code.requirement.replace(" @", f"[{','.join(extras)}] @", 1))
    return replace(code, requirement=str(requirement))


@cache
def _built_once(text: str) -> OwnCode:
    if text.endswith(".whl"):
        code = keep_wheel(Path(text))
    else:
        is_branch = text.startswith("git+")
        with checked_out(pin_commit(text)) if is_branch else nullcontext(Path(text)) as folder:
            code = build_folder(folder, Uv(LocalBackend(cache_root()), read_mirrors()).run)
    checked_library(code.name)
    return code

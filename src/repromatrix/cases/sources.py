"""Packages that take the place of a case's dependencies: from --with or `[tool.uv.sources]`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from repromatrix.cases.schema import UvSource, UvTable
from repromatrix.model.case import Case, package_name
from repromatrix.model.cell import Pins


def uv_sources(table: UvTable, requirements: Iterable[str], folder: Path) -> Pins:
    """Where each dependency comes from, as --with would name it. Paths start from `folder`."""
    needed = set(map(package_name, requirements)) - {"torch"}
    found = {}
    for key, sources in table.sources.items():
        name, source = canonicalize_name(key), next((s for s in sources if s.applies), None)
        if name in needed and source and (text := _as_option(name, source, folder)):
            found[str(name)] = text
    return tuple(found.items())


def _as_option(name: str, source: UvSource, folder: Path) -> str:
    if source.path:
        return str((folder / Path(source.path).expanduser()).absolute())
    fragment = source.subdirectory and f"#subdirectory={source.subdirectory}"
    if source.git:
        reference = source.rev or source.tag or source.branch or "HEAD"
        return f"{name} @ git+{source.git.removeprefix('git+')}@{reference}{fragment}"
    return source.url and f"{name} @ {source.url}{fragment}"


def with_requirements(case: Case, requirements: Sequence[str], varied: Iterable[str] = ()) -> Case:
    """Each replaces the header's version of its package, as does each `varied` package."""
    names = {*map(package_name, requirements), *varied}
    kept = [
        _unpinned(text) if package_name(text) in names else text
        for text in case.dependencies
        if text not in (case.supplied or ())
    ]
    return replace(
        case,
        dependencies=tuple(dict.fromkeys([*kept, *requirements])),
        vary=tuple(axis for axis in case.vary if axis[0] not in names),
    )


def _unpinned(text: str) -> str:
    requirement = Requirement(text)
    extras = f"[{','.join(sorted(requirement.extras))}]" if requirement.extras else ""
    return requirement.name + extras

"""Which versions a new resolution keeps from earlier ones, so that only torch differs."""

from collections.abc import Iterable, Sequence

from packaging.requirements import Requirement

from repromatrix.model.case import package_name
from repromatrix.model.cell import Cell
from repromatrix.model.companions import BUILT_WITH_TORCH, comes_with_torch
from repromatrix.model.records import Resolution

Requirements = tuple[str, ...]


def preferred_versions(
    cell: Cell, requirements: Requirements, base: Resolution | None, earlier: Sequence[Resolution]
) -> dict[str, str]:
    """Returns the versions that the resolver should keep, unless a requirement rules one out.

    `base` is torch alone in this cell, or None if that is what is being resolved. `earlier`
    has the oldest first.
    """
    family = _without_versions(requirements)
    relatives = {
        other
        for other in {one.requirements for one in earlier} - {requirements}
        if _without_versions(other) == family
    }
    siblings = [one for one in earlier if one.requirements == requirements]
    other_vary_versions = [one for one in earlier if one.requirements in relatives]
    unpinned = base and _without_extra_pins(requirements, base, earlier)

    # From the weakest claim to the strongest.
    preferred = dict(base.packages) if base else {}
    for source in [*_nearest_last(other_vary_versions, cell), *_nearest_last(siblings, cell)]:
        preferred.update(pin for pin in source.packages if _carries_over(*pin, base))
    if unpinned:
        preferred.update(pin for pin in unpinned.packages if _carries_over(*pin, base))
    preferred.pop("torch", None)
    return preferred


def _carries_over(name: str, version: str, base: Resolution | None) -> bool:
    # An earlier wheel of the user's own folder may have left the cache.
    if name in BUILT_WITH_TORCH or version.startswith("@ ./"):
        return False
    if comes_with_torch(name):
        # It is torch's to choose, where torch depends on it.
        return base is not None and name not in dict(base.packages)
    return True


def _nearest_last(resolutions: list[Resolution], cell: Cell) -> list[Resolution]:
    """Sorts by closeness to the cell: first by Python, then by CUDA build, then by version."""
    versions = sorted({cell.version, *(one.cell.version for one in resolutions)})
    place = {version: number for number, version in enumerate(versions)}
    major, minor = cell.version.minor

    def distance(resolution: Resolution) -> tuple[int, ...]:
        other = resolution.cell
        other_major, other_minor = other.version.minor
        return (
            other.python != cell.python,
            other.cuda != cell.cuda,
            abs(other_major - major),
            abs(other_minor - minor),
            abs(place[other.version] - place[cell.version]),
        )

    # The sort is stable, so of two that are equally near, the newer comes last.
    return sorted(resolutions, key=distance, reverse=True)


def _without_extra_pins(
    requirements: Requirements, base: Resolution, earlier: Sequence[Resolution]
) -> Resolution | None:
    """Finds this cell's earlier resolution for the same requirements, less some exact pins."""
    found = None
    for one in earlier:
        is_here = (one.build, one.cell.python) == (base.build, base.cell.python)
        if not is_here or not set(one.requirements) < set(requirements):
            continue
        extra = set(requirements).difference(one.requirements)
        pins_its_packages = not dict(one.packages).keys().isdisjoint(map(package_name, extra))
        is_closest = found is None or len(one.requirements) >= len(found.requirements)
        if all(map(_is_exact, extra)) and pins_its_packages and is_closest:
            found = one
    return found


def _without_versions(requirements: Iterable[str]) -> set[str]:
    """Drops exact versions, so that all combinations of a case's `vary` look the same."""
    return {f"{package_name(text)}==" if _is_exact(text) else text for text in requirements}


def _is_exact(text: str) -> bool:
    requirement = Requirement(text)
    return bool(requirement.url) or [one.operator for one in requirement.specifier] == ["=="]

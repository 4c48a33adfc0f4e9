"""Chooses the packages for a case on a torch wheel. A stored choice holds until --refresh."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from packaging.utils import parse_wheel_filename

from repromatrix.environments.environment import BASE_PACKAGES, Unavailable
from repromatrix.environments.interpreters import Interpreters
from repromatrix.environments.preferences import BUILT_WITH_TORCH, preferred_versions
from repromatrix.environments.uv import Conflict
from repromatrix.matrix.catalog import CellWheel
from repromatrix.matrix.index import Indexes, Unreachable, Wheel
from repromatrix.model.case import package_name
from repromatrix.model.cell import Cell, Channel, channel_of, minor_of
from repromatrix.model.records import Resolution, SetupFailureKind, TorchBuild, now
from repromatrix.store.files import Store

# Pre-releases pin a Triton that only their own index has.
_PRERELEASE_TRITONS = frozenset({"triton", "pytorch-triton"})


class Resolver:
    def __init__(self, indexes: Indexes, store: Store, platform: str, refresh: bool):
        self.indexes = indexes
        self.store = store
        self.platform = platform
        self.refresh = refresh
        # The oldest first.
        self._earlier: list[Resolution] = []
        self._by_cell: dict[tuple[tuple[str, ...], Cell], Resolution] = {}
        self._by_build: dict[tuple[tuple[str, ...], TorchBuild, str], Resolution] = {}
        stored = [record for record in store.records if isinstance(record, Resolution)]
        for resolution in [] if refresh else sorted(stored, key=lambda one: one.time):
            if resolution.platform == platform:
                self._hold(resolution)

    def _hold(self, newest: Resolution) -> None:
        self._earlier.append(newest)
        self._by_cell[newest.requirements, newest.cell] = newest
        self._by_build[newest.requirements, newest.build, newest.cell.python] = newest

    def known(self, cell_wheel: CellWheel, requirements: tuple[str, ...]) -> Resolution | None:
        if cell_wheel.wheel is None:
            # With no index to ask, the build that last served the cell still does.
            return self._by_cell.get((requirements, cell_wheel.cell))
        return self._by_build.get((requirements, cell_wheel.wheel.build, cell_wheel.cell.python))

    def resolve(
        self, cell_wheel: CellWheel, requirements: tuple[str, ...], interpreters: Interpreters
    ) -> Resolution:
        if known := self.known(cell_wheel, requirements):
            return known
        wheel, cell = wheel_of(cell_wheel), cell_wheel.cell
        base = self.resolve(cell_wheel, (), interpreters) if requirements else None
        preferred = preferred_versions(cell, requirements, base, self._earlier)

        # torch before 2.3 imports with NumPy 2, but cannot convert to it.
        old_numpy = ["numpy<2"] if minor_of(cell.torch) < (2, 3) else []
        wanted = [torch_requirement(wheel), *BASE_PACKAGES, *old_numpy, *requirements]
        options = self.index_options(wheel, map(package_name, requirements))
        if self.refresh:
            options.append("--refresh")
        packages, conflict = {}, ""
        try:
            python = interpreters.find(cell.python).executable
            solve = partial(interpreters.uv.resolve, python, wanted, tuple(preferred.items()))
            if wheels_only := self._wheels_only(preferred, cell.python):
                with suppress(Conflict):
                    packages = dict(solve([*options, *wheels_only]))
            packages = packages or dict(solve(options))
            packages["torch"] = str(parse_wheel_filename(wheel.build.name)[1])
        except Conflict as error:
            if not requirements:
                detail = f"torch's own dependencies cannot be resolved: {error}"
                raise Unavailable(SetupFailureKind.SETUP_FAILED, detail) from None
            conflict = f"its dependencies cannot be resolved here (--refresh tries again): {error}"
        pins = tuple(sorted(packages.items()))
        resolution = Resolution(
            now(), cell, self.platform, wheel.build, requirements, pins, conflict
        )
        self.store.add(resolution)
        self._hold(resolution)
        return resolution

    def _wheels_only(self, preferred: dict[str, str], python: str) -> list[str]:
        """A version that was chosen for another Python is not worth a build from source."""
        usable = {pin for one in self._earlier if one.cell.python == python for pin in one.packages}
        return [
            f"--only-binary={name}"
            for name, version in preferred.items()
            if (name, version) not in usable and not version.startswith("@")
        ]

    def index_options(self, wheel: Wheel, names: Iterable[str]) -> list[str]:
        """Only named packages come from the PyTorch index: its copies of the rest can be stale."""
        if wheel.build.source != "pytorch":
            return []
        companions = set(BUILT_WITH_TORCH.intersection(names))
        options = []
        if channel_of(wheel.torch) is not Channel.STABLE:
            companions |= _PRERELEASE_TRITONS
            # A candidate is rebuilt under the same address.
            options += ["--refresh-package", "torch"]
        try:
            for name in sorted(companions):
                if self.indexes.has_project(wheel.index, name):
                    options += ["--find-links", f"{wheel.index}{name}/"]
        except Unreachable as error:
            raise Unavailable(SetupFailureKind.SETUP_FAILED, str(error)) from None
        return options


def wheel_of(cell_wheel: CellWheel) -> Wheel:
    if cell_wheel.wheel is None:
        raise Unavailable(SetupFailureKind.SETUP_FAILED, cell_wheel.unavailable)
    return cell_wheel.wheel


def torch_requirement(wheel: Wheel) -> str:
    """The very file, so that no dependency and no other index can move torch."""
    checksum = f"#sha256={wheel.build.digest}" if wheel.build.digest else ""
    return f"torch @ {wheel.url}{checksum}"

"""Chooses the packages for a case on a torch wheel. A stored choice holds until --refresh."""

from collections import defaultdict
from collections.abc import Iterable

from packaging.utils import parse_wheel_filename

from repromatrix.environments.environment import BASE_PACKAGES, Unavailable
from repromatrix.environments.interpreters import Interpreters
from repromatrix.environments.uv import Conflict
from repromatrix.matrix.catalog import Offer
from repromatrix.matrix.index import Indexes, Unreachable, Wheel
from repromatrix.model.case import package_name
from repromatrix.model.cell import Cell, Channel, channel_of, minor_of
from repromatrix.model.records import Resolution, SetupFailureKind, TorchBuild, now
from repromatrix.store.files import Store

_BUILT_WITH_TORCH = frozenset({"torchvision", "torchaudio"})
# Pre-releases pin a Triton that only their own index has.
_PRERELEASE_TRITONS = frozenset({"triton", "pytorch-triton"})


class Resolver:
    def __init__(self, indexes: Indexes, store: Store, platform: str, refresh: bool):
        self.indexes = indexes
        self.store = store
        self.platform = platform
        self.refresh = refresh
        # By requirements, oldest first.
        self._alike: dict[tuple[str, ...], list[Resolution]] = defaultdict(list)
        self._by_cell: dict[tuple[tuple[str, ...], Cell], Resolution] = {}
        self._by_build: dict[tuple[tuple[str, ...], TorchBuild, str], Resolution] = {}
        stored = [record for record in store.records if isinstance(record, Resolution)]
        for resolution in [] if refresh else sorted(stored, key=lambda one: one.time):
            if resolution.platform == platform:
                self._hold(resolution)

    def _hold(self, newest: Resolution) -> None:
        self._alike[newest.requirements].append(newest)
        self._by_cell[newest.requirements, newest.cell] = newest
        self._by_build[newest.requirements, newest.build, newest.cell.python] = newest

    def known(self, offer: Offer, requirements: tuple[str, ...]) -> Resolution | None:
        if offer.wheel is None:
            # With no index to ask, the build that last served the cell still does.
            return self._by_cell.get((requirements, offer.cell))
        return self._by_build.get((requirements, offer.wheel.build, offer.cell.python))

    def resolve(
        self, offer: Offer, requirements: tuple[str, ...], interpreters: Interpreters
    ) -> Resolution:
        if known := self.known(offer, requirements):
            return known
        wheel, cell = wheel_of(offer), offer.cell
        names = {package_name(text) for text in requirements}

        # Keep what other cells chose, so that only torch differs across a change, and keep
        # the base environment's versions, so that little has to be installed.
        preferred: dict[str, str] = {}
        if requirements:
            preferred |= self.resolve(offer, (), interpreters).packages
        for sibling in self._alike[requirements]:
            direct = names if requirements else BASE_PACKAGES
            preferred |= {name: version for name, version in sibling.packages if name in direct}
        preferred.pop("torch", None)

        # torch before 2.3 imports with NumPy 2, but cannot convert to it.
        old_numpy = ["numpy<2"] if minor_of(cell.torch) < (2, 3) else []
        wanted = [torch_requirement(wheel), *BASE_PACKAGES, *old_numpy, *requirements]
        options = self.index_options(wheel, names) + ["--refresh"] * self.refresh
        packages, conflict = {}, ""
        try:
            python = interpreters.find(cell.python).executable
            packages = dict(
                interpreters.uv.resolve(python, wanted, tuple(preferred.items()), options)
            )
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

    def index_options(self, wheel: Wheel, names: Iterable[str]) -> list[str]:
        """Only named packages come from the PyTorch index: its copies of the rest can be stale."""
        if wheel.build.source != "pytorch":
            return []
        companions = set(_BUILT_WITH_TORCH.intersection(names))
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


def wheel_of(offer: Offer) -> Wheel:
    if offer.wheel is None:
        raise Unavailable(SetupFailureKind.SETUP_FAILED, offer.unavailable)
    return offer.wheel


def torch_requirement(wheel: Wheel) -> str:
    """The very file, so that no dependency and no other index can move torch."""
    checksum = f"#sha256={wheel.build.digest}" if wheel.build.digest else ""
    return f"torch @ {wheel.url}{checksum}"

"""Has uv choose the packages for one torch wheel, with those that were built for that wheel."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import parse_wheel_filename
from packaging.version import Version

from repromatrix.environments.environment import BASE_PACKAGES, Unavailable
from repromatrix.environments.uv import Conflict, Uv
from repromatrix.matrix.index import Indexes, Wheel
from repromatrix.matrix.releases import nearest_series
from repromatrix.model.case import package_name
from repromatrix.model.cell import Channel, channel_of, minor_of
from repromatrix.model.companions import BUILT_WITH_TORCH, TRITONS, versions_for
from repromatrix.model.records import SetupFailureKind


@dataclass(frozen=True)
class Solver:
    """Its methods raise Conflict if there is no solution, and Unreachable if an index fails."""

    indexes: Indexes
    uv: Uv
    wheel: Wheel
    # The minor version, and the interpreter.
    python: str
    executable: Path
    refresh: bool

    def solve(
        self,
        requirements: Sequence[str],
        preferred: Mapping[str, str],
        wheels_only: Sequence[str],
        base: Collection[str],
    ) -> dict[str, str]:
        """`base` names what torch alone brings. `wheels_only` is given up if it cannot be met."""
        companions = self._companions(requirements)
        # torch before 2.3 imports with NumPy 2, but cannot convert to it.
        constraints = ["numpy<2"] if minor_of(self.wheel.torch) < (2, 3) else []
        for name, versions in companions.items():
            if versions:
                constraints.append(f"{name}>={min(versions).public},<={max(versions).public}")
                preferred = {**preferred, name: str(versions[0])}
        wanted = [torch_requirement(self.wheel), *BASE_PACKAGES, *requirements]
        options = self._options(self.wheel, companions)
        resolve = partial(self.uv.resolve, self.executable, wanted, preferred=(*preferred.items(),))

        def solve_within(constraints: list[str]) -> dict[str, str]:
            if wheels_only:
                with suppress(Conflict):
                    only_binary = [f"--only-binary={name}" for name in wheels_only]
                    return dict(resolve([*options, *only_binary], constraints))
            return dict(resolve(options, constraints))

        packages = solve_within(constraints)
        # A CPU wheel does not pin Triton, though its Inductor works with only one.
        is_unpinned = requirements and "triton" in packages and "triton" not in base
        if is_unpinned and (triton := self._triton_of_cuda_wheel()):
            packages = solve_within([*constraints, f"triton=={triton}"])
        # uv also sees PyPI's builds, which fail beside a torch from anywhere else.
        for name, versions in companions.items():
            if name in packages and packages[name] not in map(str, versions):
                raise Conflict(f"the index has no {name} that was built with this torch")
        return packages | {"torch": str(parse_wheel_filename(self.wheel.build.name)[1])}

    def _companions(self, requirements: Sequence[str]) -> dict[str, list[Version]]:
        """The versions that each may have, unless the case brings its own from a URL."""
        from_urls = {package_name(text) for text in requirements if Requirement(text).url}
        torch, index = self.wheel.torch, self.wheel.index
        return {
            name: versions_for(torch, name, self.indexes.versions(index, name))
            for name in BUILT_WITH_TORCH
            if requirements and name not in from_urls
        }

    def _triton_of_cuda_wheel(self) -> str | None:
        variant = nearest_series(self.wheel.torch).default_cuda
        for other in self.indexes.cuda_wheels_like(self.wheel, variant):
            if not other.suits(self.python):
                continue
            wanted, options = [torch_requirement(other)], self._options(other, ())
            try:
                packages = dict(self.uv.resolve(self.executable, wanted, options))
            except Conflict as error:
                detail = f"cannot tell which Triton {other.build.name} pins: {error}"
                raise Unavailable(SetupFailureKind.SETUP_FAILED, detail) from None
            if "triton" in packages:
                return packages["triton"]
        return None

    def _options(self, wheel: Wheel, names: Collection[str]) -> list[str]:
        refresh = ["--refresh"] if self.refresh else []
        return [*index_options(self.indexes, wheel, names), *refresh]


def index_options(indexes: Indexes, wheel: Wheel, names: Collection[str]) -> list[str]:
    """Only what is built with torch comes from its index, whose copies of the rest can be stale."""
    if wheel.build.source != "pytorch":
        return []
    companions = [name for name in BUILT_WITH_TORCH if name in names]
    pages, options = [(wheel.index, name) for name in companions], []
    if (channel := channel_of(wheel.torch)) is not Channel.STABLE:
        # A pre-release's Triton is only on its own channel, where the CUDA wheels need it.
        variant = nearest_series(wheel.torch).default_cuda
        folders = dict.fromkeys([wheel.index, indexes.mirrors.channel_url(channel, variant)])
        pages += [(index, name) for index in folders for name in TRITONS]
        # A candidate is rebuilt under the same address.
        options += [f"--refresh-package={name}" for name in ("torch", *companions)]
    for index, name in pages:
        if indexes.versions(index, name):
            options += ["--find-links", f"{index}{name}/"]
    return options


def torch_requirement(wheel: Wheel) -> str:
    """The very file, so that no dependency and no other index can move torch."""
    checksum = f"#sha256={wheel.build.digest}" if wheel.build.digest else ""
    return f"torch @ {wheel.url}{checksum}"

"""A repro script, with what its header declares and how to run it."""

import itertools
from dataclasses import dataclass, field
from typing import Literal

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion

from repromatrix.model.cell import Cell, Pins, Trial
from repromatrix.model.observations import Watch
from repromatrix.model.reason import Code, Reason
from repromatrix.model.symptom import Declared, DiffersFromEager, Symptom
from repromatrix.model.version import TorchVersion

DEFAULT_TIMEOUT = 120.0


@dataclass(frozen=True)
class Hints:
    """What a script's text suggests about how to run it. No outcome is drawn from these."""

    compiles: bool = False
    uses_inductor: bool = False
    # It names the compiler, the CPU instructions or the caches, so nothing is prepared for it.
    inspects_toolchain: bool = False
    distributed: bool = False
    builds_extension: bool = False
    watches: frozenset[Watch] = frozenset()


@dataclass(frozen=True)
class DependencySource:
    """Where `[tool.uv.sources]` says that a package comes from."""

    name: str
    # The source, written as it would be for --with.
    text: str = ""
    # Why it cannot be followed, which matters only if no option replaces it.
    problem: str = ""


@dataclass(frozen=True)
class Suite:
    """What pytest is to run among a case's files."""

    # Paths and node ids, and patterns that a node id must match. With none, all is run.
    paths: tuple[str, ...] = ()
    globs: tuple[str, ...] = ()
    # The files that a test may start as programs.
    executables: tuple[str, ...] = ()
    # The name of the project's folder. If that has an __init__.py, pytest imports it by this name.
    folder: str = "project"


@dataclass(frozen=True)
class Case:
    id: str
    source: str
    # The digest leaves the header out, so that correcting a symptom needs no rerun.
    digest: str
    title: str = ""
    issue: str = ""
    reported: str = ""
    device: Literal["cpu", "cuda", "any"] = "any"
    # "mps" or "xpu". Such a case runs in cpu cells, whose torch may have that.
    accelerator: str = ""
    timeout: float = DEFAULT_TIMEOUT
    tags: tuple[str, ...] = ()
    symptoms: tuple[Symptom, ...] = ()
    vary: tuple[tuple[str, tuple[str, ...]], ...] = ()
    workaround_for: str = ""
    compiles: bool | None = None
    todo: str = ""
    network: bool = False
    nvcc: bool = False
    # These never include torch, which comes from the cell.
    dependencies: tuple[str, ...] = ()
    requires_torch: str = ""
    requires_python: str = ""
    hints: Hints = Hints()
    variables: Pins = ()
    # How many ranks to start, as torchrun would. With none, it is a plain script.
    ranks: int = 0
    # Helper modules and data, by their paths in the script's working folder.
    files: tuple[tuple[str, bytes], ...] = field(default=(), repr=False)
    # The folder or URL that `[tool.uv.sources]` gives for each package.
    uv_sources: tuple[DependencySource, ...] = ()
    # The dependencies that come from `uv_sources` or --with. It is None until they are built.
    supplied: tuple[str, ...] | None = None
    # These come only from the options of `try` and `bisect`.
    arguments: tuple[str, ...] = ()
    # The requirement behind each `vary` entry that is a folder or a git branch.
    sources: tuple[tuple[tuple[str, str], str], ...] = ()
    # The modules in those folders, whose names may differ from their packages'.
    modules: tuple[str, ...] = ()
    # Set for a test suite, and for each of its tests.
    suite: Suite | None = None

    def __hash__(self) -> int:
        return hash((self.id, self.digest))

    @property
    def compares_with_eager(self) -> bool:
        return any(symptom.find(DiffersFromEager) for symptom in self.symptoms)

    @property
    def may_compile(self) -> bool:
        return self.hints.compiles if self.compiles is None else self.compiles

    @property
    def needs_compile(self) -> bool:
        """Whether its bug can touch only code that calls torch.compile."""
        return self.hints.compiles or self.may_compile

    @property
    def is_distributed(self) -> bool:
        return self.hints.distributed or bool(self.ranks)

    @property
    def declared(self) -> Declared:
        """All that the judge may know of this case, besides its symptoms."""
        return Declared(
            device=self.device,
            accelerator=self.accelerator,
            compiles=self.compiles,
            requires_python=self.requires_python,
            ranks=self.ranks,
            is_reversed=any(symptom.means_exit_zero for symptom in self.symptoms),
            logs=dict(self.variables).get("TORCH_LOGS", ""),
            todo="" if self.symptoms else self.todo,
            watches=self.hints.watches,
            test=self.id if self.suite else "",
        )

    def needs_cpu_for_cuda(self, cell: Cell) -> bool:
        """Whether it can run in this cell only with the CPU in place of CUDA."""
        return self.device == "cuda" and cell.device == "cpu"

    def combinations(self) -> list[Pins]:
        axes = [[(name, version) for version in versions] for name, versions in self.vary]
        return list(itertools.product(*axes))

    def trials(self, cell: Cell) -> list[Trial]:
        return [Trial(self.id, cell, vary) for vary in self.combinations()]

    def requirements(self, vary: Pins, pins: tuple[str, ...] = ()) -> tuple[str, ...]:
        sources = dict(self.sources)
        varied = (sources.get(pin) or "==".join(pin) for pin in vary)
        return tuple(sorted({*self.dependencies, *varied, *pins}))

    @property
    def tools(self) -> tuple[str, ...]:
        """Programs that torch calls and does not declare. The system may have them instead."""
        return ("ninja",) if self.hints.builds_extension else ()

    def runs_on(self, device: str) -> bool:
        return self.device in ("any", device)

    def accepts_torch(self, torch: str) -> bool:
        # By PEP 440 a nightly of 2.17 is neither >=2.17 nor <2.17. It has 2.17's features.
        return TorchVersion(torch).order.base_version in SpecifierSet(self.requires_torch)

    def accepts_python(self, python: str) -> bool:
        pythons = SpecifierSet(self.requires_python)
        return any(f"{python}.{patch}" in pythons for patch in range(40))

    def unmet_requirement(self, cell: Cell) -> Reason | None:
        if self.requires_torch and not self.accepts_torch(cell.torch):
            return Reason(Code.NEEDS_TORCH, {"specifier": self.requires_torch})
        if self.requires_python and not self.accepts_python(cell.python):
            return Reason(Code.NEEDS_PYTHON, {"specifier": self.requires_python})
        return None


def package_name(requirement: str) -> str:
    return canonicalize_name(Requirement(requirement).name)


def unsatisfied(requirements: tuple[str, ...], packages: Pins, python: str) -> list[str]:
    """The requirements that these installed packages do not meet."""
    installed = dict(packages)
    marker_values = {"python_version": python, "python_full_version": f"{python}.0"}

    def is_met(requirement: Requirement) -> bool:
        if requirement.marker and not requirement.marker.evaluate(marker_values):
            return True
        version = installed.get(canonicalize_name(requirement.name))
        if version is None:
            return False
        if not requirement.specifier:
            return True
        try:
            return requirement.specifier.contains(version, prereleases=True)
        except InvalidVersion:
            return False

    return [text for text in requirements if not is_met(Requirement(text))]

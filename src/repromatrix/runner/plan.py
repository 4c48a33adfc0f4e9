"""Decides which cells a run covers. `plan`, `run` and nox all go through here."""

from dataclasses import dataclass, field
from pathlib import Path

from repromatrix.backends.protocol import NotPrepared
from repromatrix.environments.environment import Source, Unavailable
from repromatrix.environments.existing import ExistingSource, open_image, open_interpreter
from repromatrix.environments.supply import Supply
from repromatrix.matrix.axes import Axes, parse_cell_id
from repromatrix.matrix.catalog import Offer
from repromatrix.matrix.expand import expand
from repromatrix.matrix.file import Matrix, ReadyImage, read_matrix
from repromatrix.matrix.online import OnlineCatalog
from repromatrix.matrix.releases import tabled_releases
from repromatrix.model.case import Case
from repromatrix.model.cell import Cell
from repromatrix.model.errors import InputError
from repromatrix.runner.backends import Backends

DEFAULT_MATRIX = Path("matrix.yaml")


@dataclass(frozen=True)
class Selection:
    matrix: Path | None = None
    profile: str | None = None
    flags: Axes = field(default_factory=Axes)
    cells: tuple[str, ...] = ()
    interpreters: tuple[str, ...] = ()
    images: tuple[str, ...] = ()
    all_patches: bool = False
    # `try` and `bisect` choose their own versions, and add those cells later.
    has_matrix: bool = True

    @property
    def installs_torch(self) -> bool:
        return bool(self.flags.torch or self.cells) or not (self.interpreters or self.images)


@dataclass
class Plan:
    # In order of torch version, so that a build is finished with before the next is installed.
    sources: dict[Cell, Source] = field(default_factory=dict)
    # Cells that only narrow a change, and so are not for every case.
    probes: dict[Cell, Source] = field(default_factory=dict)
    # For the cases that need nvcc, where they need another image.
    nvcc_sources: dict[Cell, Source] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    releases: list[str] = field(default_factory=tabled_releases)
    images: list[ReadyImage] = field(default_factory=list)
    # Set if no index answered, so that a new release would go unnoticed.
    outage: str = ""

    def source(self, cell: Cell, case: Case) -> Source:
        with_nvcc = self.nvcc_sources.get(cell) if case.nvcc else None
        return with_nvcc or self.sources.get(cell) or self.probes[cell]

    def has(self, cell: Cell) -> bool:
        return cell in self.sources or cell in self.probes

    def add(self, offer: Offer, supply: Supply, backends: Backends, is_probe: bool = False) -> None:
        sources = self.probes if is_probe else self.sources
        sources[offer.cell] = supply.source(offer, backends.main)
        if backends.docker and offer.cell.device == "cuda":
            with_nvcc = backends.docker.with_nvcc(offer.cell.cuda)
            self.nvcc_sources[offer.cell] = supply.source(offer, with_nvcc)


def make_plan(
    selection: Selection,
    catalog: OnlineCatalog,
    supply: Supply,
    backends: Backends,
    may_pull: bool,
) -> Plan:
    plan = Plan()
    existing: dict[Cell, ExistingSource] = {}
    for path in dict.fromkeys(selection.interpreters):
        sources = open_interpreter(backends.local, path)
        _add_existing(existing, f"--interpreter {path}", sources, selection.flags)
    if selection.interpreters and not existing and not selection.installs_torch:
        raise InputError("No --interpreter has that Python and CUDA build. Drop the flag.")

    has_matrix = selection.installs_torch and selection.has_matrix
    matrix = _matrix_for(selection) if has_matrix else Matrix()
    named = [ReadyImage(name, selection.flags) for name in selection.images]
    plan.images = list(dict.fromkeys([*matrix.images, *named]))
    for image in plan.images:
        try:
            sources = _sources_in_image(image.name, backends, may_pull, plan)
            _add_existing(existing, f"image {image.name}", sources, image.axes)
        except (InputError, NotPrepared) as problem:
            plan.problems.append(str(problem))
        except Unavailable as failure:
            plan.problems.append(f"image {image.name}: {failure}. It needs sh and Python 3.8+.")
    if matrix.axes.torch or matrix.include:
        _add_installed(plan, matrix, selection.all_patches, catalog, supply, backends)

    for cell in existing.keys() & plan.sources.keys():
        plan.notes.append(f"{cell.id} is served by {existing[cell].name}, not by an install.")
        plan.nvcc_sources.pop(cell, None)
    plan.sources = dict(sorted((plan.sources | existing).items(), key=lambda item: item[0].order))
    return plan


def _add_installed(
    plan: Plan,
    matrix: Matrix,
    all_patches: bool,
    catalog: OnlineCatalog,
    supply: Supply,
    backends: Backends,
) -> None:
    expansion = expand(matrix, catalog, all_patches)
    for offer in expansion.offers:
        plan.add(offer, supply, backends)
    plan.left_out |= expansion.left_out
    plan.problems += expansion.problems
    plan.releases = catalog.releases()
    plan.notes += catalog.notes
    plan.outage = catalog.outage and f"No index answers: {catalog.outage}."


def _matrix_for(selection: Selection) -> Matrix:
    if selection.cells:
        if selection.flags != Axes():
            raise InputError("--cell names a whole cell. Drop --torch, --python and --cuda.")
        return Matrix(include=tuple(map(parse_cell_id, selection.cells)))
    path = selection.matrix or DEFAULT_MATRIX
    needs_file = selection.matrix or selection.profile or not selection.flags.torch
    matrix = read_matrix(path, selection.profile) if needs_file or path.exists() else Matrix()
    matrix = matrix.with_flags(selection.flags)
    has_entries = (matrix.include or matrix.images) and all(e.torch for e in matrix.include)
    if not matrix.axes.torch and not has_entries:
        raise InputError(f"{path}: no torch versions. Add a line such as `torch: [2.7, 2.8]`.")
    return matrix


def _sources_in_image(
    name: str, backends: Backends, may_pull: bool, plan: Plan
) -> list[ExistingSource]:
    if backends.docker is None:
        why = backends.no_engine.rstrip(".") or "the backend is local"
        plan.left_out[f"image {name}"] = f"it needs Docker: {why}"
        return []
    backend = backends.docker.ready(name)
    if not may_pull and not backend.host().image:
        plan.left_out[f"image {name}"] = "its cells are known once a run has pulled it"
        return []
    backend.prepare()
    return open_image(backend, name)


def _add_existing(
    existing: dict[Cell, ExistingSource], name: str, sources: list[ExistingSource], wanted: Axes
) -> None:
    for source in sources:
        cell = source.cell
        builds = {cell.cuda} if cell.device == "cpu" else {cell.cuda, "default"}
        if (not wanted.cuda or builds.intersection(wanted.cuda)) and (
            not wanted.python or {cell.python, "auto"}.intersection(wanted.python)
        ):
            if cell in existing:
                raise InputError(f"{name}: a second {cell.id}. Run one at a time.")
            existing[cell] = source

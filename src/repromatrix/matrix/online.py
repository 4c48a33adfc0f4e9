"""The catalog topped up from the indexes, which also says which wheel serves a cell."""

from functools import cached_property

from repromatrix.matrix.axes import TorchSelector
from repromatrix.matrix.catalog import Catalog, CellWheel, ImpossibleCell, check_compiles
from repromatrix.matrix.index import Indexes, Unreachable, Wheel
from repromatrix.matrix.releases import series_of, tabled_releases
from repromatrix.model.cell import Cell, Channel, torch_order
from repromatrix.model.errors import InputError

_NETWORK_FIX = "Check the network, or name mirrors in REPROMATRIX_TORCH_INDEX and UV_DEFAULT_INDEX"


class OnlineCatalog(Catalog):
    def __init__(self, indexes: Indexes) -> None:
        self.indexes = indexes
        self.notes: list[str] = []
        self._prereleases_seen: set[str] = set()
        self.outage = ""

    @cached_property
    def _stable(self) -> list[Wheel]:
        """The stable CPU wheels of the PyTorch index, else PyPI's wheels, else none."""
        try:
            if wheels := self.indexes.pytorch_wheels(Channel.STABLE, "cpu"):
                return wheels
            why = "the PyTorch index lists no torch"
        except Unreachable as error:
            why = str(error)
        try:
            wheels = self.indexes.pypi_wheels()
        except Unreachable as error:
            self.outage = f"{why}, and {error}. {_NETWORK_FIX}"
            self.notes.append(f"No index answers: {self.outage}.")
            return []
        self.notes.append(f"Using PyPI's torch wheels, which are CUDA builds: {why}.")
        return wheels

    def releases(self) -> list[str]:
        listed = {wheel.torch for wheel in self._stable}
        return sorted({*tabled_releases(), *listed, *self._prereleases_seen}, key=torch_order)

    def installable(self) -> list[str]:
        return list({w.torch for w in self._stable if not w.yanked}) or tabled_releases()

    def select(self, selector: TorchSelector, all_patches: bool = False) -> list[str]:
        try:
            return super().select(selector, all_patches)
        except InputError as error:
            if self.outage:
                raise InputError(f"{error} Newer ones need an index, and none answers.") from None
            raise

    def prereleases(self, channel: Channel, python: str, cuda: str) -> list[str]:
        try:
            wheels = self.indexes.pytorch_wheels(channel, cuda)
        except Unreachable as error:
            raise ImpossibleCell(
                f"{channel} builds are only on the PyTorch index: {error}"
            ) from None
        if channel is Channel.NIGHTLY:
            self._prereleases_seen.update(wheel.torch for wheel in wheels)
        return sorted({wheel.torch for wheel in wheels if wheel.suits(python)}, key=torch_order)

    def wheel_for(self, cell: Cell) -> CellWheel:
        check_compiles(cell)
        try:
            wheels = [wheel for wheel in self._wheels_for(cell) if wheel.torch == cell.torch]
        except Unreachable as error:
            super().wheel_for(cell)
            return CellWheel(cell, unavailable=str(error))
        if not wheels and cell.channel is Channel.NIGHTLY:
            kept = self.prereleases(Channel.NIGHTLY, cell.python, cell.cuda)
            span = f"{kept[0]} to {kept[-1]}" if kept else "none"
            raise ImpossibleCell(f"it was never built, or has left the index, which now has {span}")
        if not wheels:
            raise ImpossibleCell(f"the index has no {cell.cuda} build of it")
        suitable = [wheel for wheel in wheels if wheel.suits(cell.python)]
        if not suitable:
            raise ImpossibleCell(f"no wheel for Python {cell.python} on this platform")
        return CellWheel(cell, max(suitable, key=_preference))

    def _wheels_for(self, cell: Cell) -> list[Wheel]:
        if cell.channel is not Channel.STABLE:
            return self.indexes.pytorch_wheels(cell.channel, cell.cuda)
        if not self._stable:
            raise Unreachable(self.outage)
        if self._stable[0].build.source == "pytorch":
            return self.indexes.pytorch_wheels(cell.channel, cell.cuda)
        # A release newer than the table may have any default. Its attempts check the build.
        if series_of(cell.torch) and cell.cuda not in ("cpu", self.default_cuda(cell.torch)):
            raise ImpossibleCell(f"its {cell.cuda} build could only come from the PyTorch index")
        return self._stable


def _preference(wheel: Wheel) -> tuple[bool, int, str]:
    """As installers choose: not yanked, then the highest build number."""
    parts = wheel.build.name.split("-")
    build_number = int(parts[2]) if len(parts) == 6 and parts[2].isdigit() else 0
    return not wheel.yanked, build_number, wheel.build.name

"""Cells, and the torch versions that order them."""

from dataclasses import dataclass
from datetime import date
from enum import StrEnum
from functools import cache

from packaging.version import Version

Pins = tuple[tuple[str, str], ...]
"""Sorted (package, version) pairs. A package taken from a URL has "@ URL" as its version."""


class Channel(StrEnum):
    STABLE = "stable"
    RC = "rc"
    NIGHTLY = "nightly"


@cache
def torch_order(label: str) -> Version:
    """PEP 440 order. A release candidate is labelled "2.17.0rc", so it precedes its release."""
    return Version(label)


@cache
def channel_of(label: str) -> Channel:
    if label.endswith("rc"):
        return Channel.RC
    return Channel.NIGHTLY if torch_order(label).is_prerelease else Channel.STABLE


def is_on_main(label: str) -> bool:
    """Nightlies and source builds follow main. Releases and candidates are cut from branches."""
    return channel_of(label) is Channel.NIGHTLY


def nightly_date(label: str) -> date | None:
    """None for any other version."""
    try:
        return date.fromisoformat(str(torch_order(label).dev))
    except ValueError:
        return None


@cache
def wheel_version(label: str) -> Version:
    """The public version that this torch reports. A candidate carries its final number."""
    return Version(Version(label.removesuffix("rc")).public)


@cache
def minor_of(label: str) -> tuple[int, int]:
    version = torch_order(label)
    return version.major, version.minor


def cuda_variant(toolkit: str | None) -> str:
    """The build name for a CUDA version: "12.8" is cu128, and none is cpu."""
    return "cu" + "".join(toolkit.split(".")[:2]) if toolkit else "cpu"


def cell_id(torch: str, python: str, cuda: str) -> str:
    return f"torch{torch}-py{python}-{cuda}"


@dataclass(frozen=True, slots=True)
class Cell:
    torch: str
    python: str
    cuda: str

    @property
    def id(self) -> str:
        return cell_id(self.torch, self.python, self.cuda)

    @property
    def device(self) -> str:
        return "cpu" if self.cuda == "cpu" else "cuda"

    @property
    def channel(self) -> Channel:
        return channel_of(self.torch)

    @property
    def order(self) -> tuple[Version, Version, str]:
        return torch_order(self.torch), torch_order(self.python), self.cuda


@dataclass(frozen=True, slots=True)
class Trial:
    """One case in one cell with one set of `vary` versions: the thing that gets an outcome."""

    case: str
    cell: Cell
    vary: Pins = ()

    @property
    def label(self) -> str:
        return self.case + (f" with {describe_pins(self.vary)}" if self.vary else "")


def describe_pins(pins: Pins) -> str:
    return ", ".join(f"{name} {version}" for name, version in pins)

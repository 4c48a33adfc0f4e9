"""The raw facts that the store keeps. These fields are the stored format: add, never rename."""

from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum
from typing import Literal

from repromatrix.model.cell import Cell, Pins, Trial

# Stored text has these in place of the paths of the machine that ran it.
ENVIRONMENT_MARK = "<env>"
ATTEMPT_MARK = "<attempt>"


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


@dataclass(frozen=True, slots=True)
class Host:
    backend: str
    platform: str
    cpu: str
    gpu: str = ""
    image: str = ""


@dataclass(frozen=True, slots=True)
class TorchBuild:
    source: Literal["pytorch", "pypi", "interpreter", "image"]
    # The wheel's file name. For an existing environment, its torch.__version__.
    name: str
    digest: str


@dataclass(frozen=True, slots=True)
class Setting:
    """All that an attempt ran on. Attempts of one script in one setting are alike."""

    host: Host
    build: TorchBuild
    packages: Pins


@dataclass(frozen=True, slots=True)
class Limits:
    base_seconds: float
    memory: int
    # The header's timeout at the time, which tells a raised timeout from a low --timeout.
    declared_seconds: float
    # Run alone, with twice the time. Only such an attempt can show a hang or an OOM.
    patient: bool = False

    @property
    def seconds(self) -> float:
        return self.base_seconds * (2 if self.patient else 1)


@dataclass(frozen=True, slots=True)
class Ending:
    """How a process ended, as seen from outside."""

    seconds: float
    exit_code: int | None = None
    signal: str | None = None
    stopped_by: Literal["time", "memory"] | None = None
    truncated: bool = False


@dataclass(frozen=True, slots=True)
class Link:
    """One exception of a chain."""

    # The class and its bases.
    classes: tuple[str, ...]
    message: str
    # "handled" is what the previous link interrupted, which may be unrelated to it.
    relation: Literal["raised", "wrapped", "handled"] = "raised"
    package: str = ""
    statement: str = ""


@dataclass(frozen=True, slots=True)
class Raised:
    where: Literal["main", "thread", "atexit", "child", "destructor"]
    links: tuple[Link, ...]


@dataclass(frozen=True, slots=True)
class CompileFailure:
    exception: str
    message: str
    graph_break: bool


@dataclass(frozen=True, slots=True)
class Sighting:
    """What the probe saw from inside an attempt."""

    end: Literal["normal", "abrupt"] | None = None
    requested_exit: int | None = None
    raised: tuple[Raised, ...] = ()
    # How its multiprocessing workers failed: "SIGSEGV", "exit 1".
    dead_workers: tuple[str, ...] = ()
    python: str = ""
    torch: tuple[str, ...] = ()
    cuda: str = ""
    used_gpu: bool = False
    origins: tuple[tuple[str, str], ...] = ()
    traced: bool = False
    compile_failures: tuple[CompileFailure, ...] = ()
    # torch.version.git_version.
    commit: str = ""
    # Whether a call of torch.compile was given another backend, in a `StageAttempt`.
    swapped: bool = False


@dataclass(frozen=True, slots=True)
class Checkup:
    """What a trivial compile showed of an environment."""

    torch: str = ""
    fault: str = ""
    toolchain_fault: str = ""
    # The probe reads private state of torch. These say that it could, on this one.
    sees_tracing: bool = False
    sees_gpu_use: bool = False


@dataclass(frozen=True, slots=True)
class Observation:
    id: str
    time: str
    trial: Trial
    script: str
    requirements: tuple[str, ...]
    setting: Setting
    checkup: Checkup
    limits: Limits
    hash_seed: int
    ending: Ending
    sighting: Sighting
    log: str
    # Noticed around the attempt: a full disk, or an environment that was altered.
    host_fault: str = ""
    # Of the GPU. Not part of the setting, so that updating it reruns nothing.
    driver: str = ""
    # Whether it was given the CPU instruction probes and headers that the checkup compiled.
    had_head_start: bool = False

    def __hash__(self) -> int:
        # Hashing every field would cost more than the judging that it is cached for.
        return hash(self.id)


@dataclass(frozen=True, slots=True)
class StageAttempt:
    """An attempt with the compile backend swapped. It is no part of any outcome."""

    time: str
    backend: str
    attempt: Observation


class ObstacleKind(StrEnum):
    NO_GPU = "no-gpu"
    NO_INTERPRETER = "no-interpreter"
    UNRESOLVABLE = "unresolvable"
    SETUP_FAILED = "setup-failed"


@dataclass(frozen=True, slots=True)
class Obstacle:
    """Why no attempt could be made."""

    time: str
    trial: Trial
    platform: str
    requirements: tuple[str, ...]
    kind: ObstacleKind
    detail: str


@dataclass(frozen=True, slots=True)
class Resolution:
    """The packages chosen for some requirements on a torch build, or why there are none."""

    time: str
    cell: Cell
    platform: str
    build: TorchBuild
    requirements: tuple[str, ...]
    packages: Pins = ()
    conflict: str = ""


@dataclass(frozen=True, slots=True)
class PlanRecord:
    """The cells that a run meant to measure, and the torch versions known to exist then."""

    time: str
    platform: str
    cells: tuple[Cell, ...]
    releases: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class RunEnd:
    """A run published its report. What is newer than this is the next run's news."""

    time: str


@dataclass(frozen=True, slots=True)
class IssueState:
    """An upstream issue, when it was first seen in this state."""

    time: str
    link: str
    # open, closed or missing.
    state: str
    # Why it was closed, as GitHub has it: completed, not_planned or duplicate.
    reason: str = ""


Record = Observation | StageAttempt | Obstacle | Resolution | PlanRecord | RunEnd | IssueState

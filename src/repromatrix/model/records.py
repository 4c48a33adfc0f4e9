"""The raw facts that the store keeps.

These fields are the stored format, so a key on disk is never renamed or removed. An `alias` gives
the key of a field that has another name in the code.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from enum import StrEnum
from typing import Annotated, Literal

from pydantic import Field

from repromatrix.model.cell import Cell, Pins, Trial
from repromatrix.model.cost import Turns
from repromatrix.model.observations import Chain, ProbeReport
from repromatrix.model.reason import Reason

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
    # The CPU's vector instruction sets, as in "avx2 avx512f". Empty if they are unknown.
    instruction_sets: str = ""

    def matches(self, other: "Host") -> bool:
        """Whether the two are equal. Unknown instruction sets match any."""
        if self.instruction_sets and other.instruction_sets:
            return self == other
        return replace(self, instruction_sets="") == replace(other, instruction_sets="")


@dataclass(frozen=True, slots=True)
class TorchBuild:
    source: Literal["pytorch", "pypi", "interpreter", "image"]
    # The wheel's file name. For an existing environment, its torch.__version__.
    name: str
    digest: str

    @property
    def is_installable(self) -> bool:
        """Whether it comes from an index, and not from an existing interpreter or image."""
        return self.source in ("pytorch", "pypi")


@dataclass(frozen=True, slots=True)
class Conditions:
    """The machine, the torch build and the packages that an attempt ran on."""

    host: Host
    build: TorchBuild
    packages: Pins

    def matches(self, other: "Conditions") -> bool:
        is_same_software = (self.build, self.packages) == (other.build, other.packages)
        return is_same_software and self.host.matches(other.host)


@dataclass(frozen=True, slots=True)
class Limits:
    base_seconds: float
    memory: int
    # The header's timeout at the time, to distinguish a raised timeout from a low --timeout.
    declared_seconds: float
    # Run alone, with twice the time. Only such an attempt can show a hang or an OOM.
    isolated_retry: Annotated[bool, Field(alias="patient")] = False

    @property
    def seconds(self) -> float:
        return self.base_seconds * (2 if self.isolated_retry else 1)


@dataclass(frozen=True, slots=True)
class Ending:
    """How a process ended, as seen from outside."""

    seconds: float
    exit_code: int | None = None
    signal: str | None = None
    stopped_by: Literal["time", "memory"] | None = None
    truncated: bool = False


@dataclass(frozen=True, slots=True)
class EagerRun:
    """The same script with the same seeds, in a fresh process, with compiling switched off."""

    ending: Ending
    probe: ProbeReport
    stdout: str
    # Its standard output and then its standard error.
    log: str


@dataclass(frozen=True, slots=True)
class EagerComparison:
    # The standard output of the compiled run. The attempt's log has its standard error too.
    stdout: str
    # A second is made if the first gave other results, to show what varies from run to run.
    runs: tuple[EagerRun, ...]


@dataclass(frozen=True, slots=True)
class PytestReport:
    """What pytest said of one test, or of collecting one folder, file or class."""

    id: str
    outcome: Literal["passed", "failed", "skipped", "xfailed"]
    is_collector: bool = False
    seconds: float = 0.0
    # The exception that failed it.
    links: Chain = ()
    # pytest's account of the failure, or the reason for the skip.
    text: str = ""
    # What it printed, if it failed.
    output: str = ""
    # The frames of the exception, each as `file:line`, from the test to the project's last line.
    places: tuple[str, ...] = ()
    # It is set only if the process ended while this ran.
    ending: Ending | None = None
    # No other test ran in its process.
    is_alone: bool = False


@dataclass(frozen=True, slots=True)
class SmokeTest:
    """What a trivial script showed of an environment."""

    torch: str = ""
    fault: str = ""
    toolchain_fault: str = ""
    # The probe reads private state of torch. These say that it could, on this one.
    sees_tracing: bool = False
    sees_gpu_use: bool = False
    # What torch requires, directly or not, as in "sympy==1.13.1".
    torch_requires: tuple[str, ...] = ()
    # "mps" or "xpu", if torch can use that here.
    accelerator: str = ""


@dataclass(frozen=True, slots=True)
class Pairing:
    """The older version with which an attempt's own then ran in turns."""

    trial: Trial
    conditions: Conditions
    turns: Turns


@dataclass(frozen=True, slots=True)
class Attempt:
    """One run of one script, in a fresh process."""

    id: str
    time: str
    trial: Trial
    script: str
    requirements: tuple[str, ...]
    conditions: Annotated[Conditions, Field(alias="setting")]
    smoke_test: Annotated[SmokeTest, Field(alias="checkup")]
    limits: Limits
    hash_seed: int
    ending: Ending
    probe: Annotated[ProbeReport, Field(alias="sighting")]
    log: str
    # A fault that was noticed from outside, such as a full disk or an altered environment.
    host_fault: str = ""
    # The GPU's driver. It is no part of the conditions, so that updating it reruns nothing.
    driver: str = ""
    # Whether it was given the CPU instruction tests and headers that the smoke test compiled.
    had_compiler_cache: Annotated[bool, Field(alias="had_head_start")] = False
    # Whether --cold withheld a compiler cache that the case would have had.
    cold: bool = False
    # Those of its requirements that were added to give both sides of a change the same packages.
    pins: tuple[str, ...] = ()
    # Only for a case whose symptom is `differs-from-eager`.
    eager: EagerComparison | None = None
    # Whether a script that needs CUDA was run with the CPU in its place.
    on_cpu: bool = False
    # Those of its requirements that came from a run's --with, or from `[tool.uv.sources]`.
    supplied: tuple[str, ...] = ()
    # Only for a test suite, or for one of its tests.
    reports: tuple[PytestReport, ...] = ()
    # Only for a case whose symptom is a cost.
    pairing: Pairing | None = None


@dataclass(frozen=True, slots=True)
class StageAttempt:
    """An attempt with the compile backend swapped. It is no part of any outcome."""

    time: str
    backend: str
    attempt: Attempt


class SetupFailureKind(StrEnum):
    NO_GPU = "no-gpu"
    NO_INTERPRETER = "no-interpreter"
    UNRESOLVABLE = "unresolvable"
    SETUP_FAILED = "setup-failed"


class SetupCause(StrEnum):
    """The causes of a `SetupFailure` that the nightly service acts on."""

    # The index has no torchvision or torchaudio that was built with this torch.
    NO_COMPANION = "no-companion"
    NO_GPU_RUNNER = "no-gpu-runner"
    JOB_DIED = "job-died"
    # The runner measured this trial before, and now cannot.
    RUNNER_UNFIT = "runner-unfit"


@dataclass(frozen=True, slots=True)
class SetupFailure:
    """Why no attempt could be made."""

    time: str
    trial: Trial
    platform: str
    requirements: tuple[str, ...]
    kind: SetupFailureKind
    detail: str
    supplied: tuple[str, ...] = ()
    cause: SetupCause | None = None

    def repeats(self, reason: Reason) -> bool:
        """Whether this reason stems from a failure just like it."""
        return (reason.data.get("detail"), reason.data.get("cause")) == (self.detail, self.cause)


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
    cause: SetupCause | None = None
    # Whether any torchvision, torchaudio and Triton in it are known to be this torch's own.
    matches_companions: bool = True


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
    # Why a night of the service could not measure all that it planned.
    unmeasured: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class IssueState:
    """An upstream issue, when it was first seen in this state."""

    time: str
    link: str
    # open, closed or missing.
    state: str
    # Why it was closed, as GitHub has it: completed, not_planned or duplicate.
    reason: str = ""


Record = Attempt | StageAttempt | SetupFailure | Resolution | PlanRecord | RunEnd | IssueState


def newest_plan(records: Iterable[Record]) -> PlanRecord | None:
    plans = (record for record in records if isinstance(record, PlanRecord))
    return max(plans, key=lambda plan: plan.time, default=None)

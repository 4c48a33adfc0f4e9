"""A recorded training run, and how it compares with one on another torch."""

from dataclasses import dataclass
from enum import StrEnum

from repromatrix.model.cell import Cell, Pins
from repromatrix.model.cost import Turns
from repromatrix.model.observations import ProbeReport
from repromatrix.model.recording import Step, Value
from repromatrix.model.records import Ending


@dataclass(frozen=True, slots=True)
class SavedFile:
    """A file that a run wrote."""

    name: str
    size: int
    digest: str
    # All of its floating-point tensors as one value, or else the start of its text.
    tensors: Value | None = None
    text: str = ""
    is_checkpoint: bool = False


@dataclass(frozen=True, slots=True)
class TrainingReport:
    """What the probe adds to a recording as a training run ends."""

    # It was stopped at its limit of steps or seconds.
    was_stopped: bool = False
    files: tuple[SavedFile, ...] = ()
    # Its checkpoints by name, packed for a later run to load.
    packed: Pins = ()
    # For each checkpoint, the errors of torch.load by default and without `weights_only`. Each is
    # empty if it loaded. The checkpoints are the earlier run's if it was given any, or its own.
    load_errors: tuple[tuple[str, tuple[str, str]], ...] = ()


@dataclass(frozen=True)
class TrainingRun:
    cell: Cell
    packages: Pins
    ending: Ending
    probe: ProbeReport
    log: str
    report: TrainingReport

    @property
    def has_failed(self) -> bool:
        return self.ending.exit_code != 0

    @property
    def steps(self) -> int:
        """How many training steps it finished."""
        return self.probe.recording.training_steps

    @property
    def losses(self) -> list[tuple[int, float]]:
        """At each recorded step, the first value that `backward` was called on."""
        points: dict[int, float] = {}
        for step in self.probe.recording.steps:
            if step.kind == "loss" and len(numbers := step.values[0].numbers) == 1:
                is_finite = "NaN" not in step.values[0].form
                points.setdefault(step.training_step, numbers[0] if is_finite else float("nan"))
        return sorted(points.items())


class Answer(StrEnum):
    IDENTICAL = "identical"
    ROUNDING = "rounding"
    RANDOM_STREAM = "random-stream"
    DIFFERENT = "different"
    UNSTEADY = "unsteady"
    NOT_COMPARED = "not-compared"


AGREES = (Answer.IDENTICAL, Answer.ROUNDING)
DIFFERS = (Answer.RANDOM_STREAM, Answer.DIFFERENT)


@dataclass(frozen=True)
class FirstDifference:
    step: Step
    # Each is None for a run that did not come to this step.
    old: Value | None
    new: Value | None
    # Relative to the size of the whole value. It is infinite if it is no matter of degree.
    size: float


@dataclass(frozen=True)
class Numbers:
    answer: Answer
    first: FirstDifference | None = None
    # The training step by which rounding had grown so large that later values say nothing.
    drifted_by: int | None = None
    # For each file that both runs wrote, how far it agrees and the size of its difference.
    files: tuple[tuple[str, Answer, float], ...] = ()


@dataclass(frozen=True)
class Release:
    """The two tested versions between which a difference came."""

    before: str
    after: str
    untested: tuple[str, ...]


@dataclass(frozen=True)
class KnownBug:
    id: str
    title: str
    summary: str
    issue: str
    # If not, it only looks alike.
    is_same: bool


@dataclass(frozen=True)
class Comparison:
    script: str
    old: TrainingRun
    new: TrainingRun
    numbers: Numbers
    # The timed runs, or why there are none.
    turns: Turns | str
    release: Release | None = None
    known_bugs: tuple[KnownBug, ...] = ()

"""The time and memory that a script used, and how they compare between two environments."""

from dataclasses import dataclass
from enum import StrEnum

from repromatrix.model.version import AxisVersion

# The names of what is measured. A section that the script times itself is named as in "line 12",
# and a part of it as in "line 12, part 3 of 8", or "line 12, pass 3 of 8" if that ran only once.
RUN_TIME, COMPILE_TIME, MEMORY, GPU_MEMORY = "run time", "compile time", "memory", "GPU memory"


@dataclass(frozen=True, slots=True)
class Usage:
    """What one run used for the script's own work, which leaves out importing libraries."""

    # Without the time spent compiling.
    seconds: float = 0.0
    compile_seconds: float = 0.0
    # The seconds for one repeat of each section that the script timed itself, and of its parts.
    timings: tuple[tuple[str, float], ...] = ()
    # The share of its time that it lost to other programs, by waiting for a core.
    waited: float = 0.0
    # The peaks in bytes, over all of its Python processes.
    memory: int = 0
    gpu_memory: int = 0
    # Its memory rose steadily until it ended.
    kept_growing: bool = False
    # The seconds spent in each of torch's operators. Only a profiled run has them.
    operators: tuple[tuple[str, float], ...] = ()


# One run on the older side and one on the newer, made one right after the other.
Round = tuple[Usage, Usage]


@dataclass(frozen=True, slots=True)
class Turns:
    """Runs of one script on two environments, which took turns on one machine."""

    rounds: tuple[Round, ...]
    # A further round under torch's profiler, made once one side is known to be slower.
    profile: Round | None = None
    # A run did not end cleanly, which ended the turns.
    has_failed: bool = False


class Decision(StrEnum):
    DIFFERENT = "different"
    MEASURE_MORE = "measure-more"
    SAME = "same"


@dataclass(frozen=True)
class Estimate:
    """How one measure compares. The ratio and its 95% interval are of the newer to the older."""

    measure: str
    decision: Decision
    ratio: float
    low: float
    high: float
    # Each side's measurements, in seconds or bytes.
    old: tuple[float, ...]
    new: tuple[float, ...]

    @property
    def size(self) -> float:
        """The ratio of the costlier side to the cheaper."""
        return max(self.ratio, 1 / self.ratio)

    @property
    def is_memory(self) -> bool:
        return self.measure in (MEMORY, GPU_MEMORY)


@dataclass(frozen=True)
class Pair:
    """Two versions that ran in turns, and how they compare in their case's measure."""

    older: AxisVersion
    newer: AxisVersion
    turns: Turns
    estimate: Estimate

    def is_leaking(self, version: str) -> bool:
        side = 0 if version == self.older else 1
        growing = [both[side].kept_growing for both in self.turns.rounds]
        return self.estimate.measure == MEMORY and 2 * sum(growing) > len(growing)


@dataclass(frozen=True)
class Standing:
    """A version's cost as a ratio to a baseline's, which follows from the pairs between them."""

    version: AxisVersion
    baseline: AxisVersion
    # The pairs that it is a side of.
    pairs: tuple[Pair, ...]
    ratio: float = 1.0
    low: float = 1.0
    high: float = 1.0

    @property
    def values(self) -> list[float]:
        return [
            value
            for pair in self.pairs
            for value in (pair.estimate.old if pair.older == self.version else pair.estimate.new)
        ]

    @property
    def is_leaking(self) -> bool:
        return all(pair.is_leaking(self.version) for pair in self.pairs)

"""Compares two recorded runs of one script: compiled against eager, or one torch against another.

Steps are matched by the user's own lines, since torch's inner calls differ between the runs.
"""

import math
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

from repromatrix.model.recording import COMPILED_CALL, Recording, Step, Value

_MISSING = Value("nothing")


class Agreement(IntEnum):
    IDENTICAL = 0
    # The last digits differ, as they do when the same sum is taken in another order.
    ROUNDING = 1
    # Rounding could explain it, and so could a bug.
    UNCLEAR = 2
    # After any of these, later values say nothing.
    RANDOM_STREAM = 3
    UNSTEADY = 4
    DIFFERENT = 5


@dataclass(frozen=True)
class Difference:
    """How far two runs agree, and the first step at which they agree no better."""

    agreement: Agreement
    step: Step | None = None
    reference: Value = _MISSING
    other: Value = _MISSING
    # Relative to the size of the whole value. Infinite if it is not a matter of degree.
    size: float = 0.0


@dataclass(frozen=True)
class Tolerance:
    # Relative differences up to the first are rounding, and those from the second are not.
    rounding: float
    bug: float
    # Between releases, whose kernels may round in other places, this much is always rounding.
    across_releases: float

    @property
    def near_zero(self) -> float:
        """A result that should be 0 consists of rounding errors alone, which stay below this."""
        return float(self.rounding**1.5)


# How much one step can magnify a difference, as a sum over many elements does.
GROWTH = 100
_FLAGS = ("True", "False", "bool tensor")


def tolerance_for(*runs: Recording) -> Tolerance:
    """Returns the tolerance of the least precise dtype that these runs computed in."""
    dtypes = {dtype for run in runs for dtype in run.dtypes}
    if dtypes - {"float32", "float64"}:
        return Tolerance(1e-4, 1e-1, 2e-2)
    return Tolerance(1e-10, 1e-5, 1e-10) if dtypes == {"float64"} else Tolerance(1e-4, 1e-2, 1e-4)


@dataclass
class Rounding:
    """Tells rounding from a bug, by the dtypes and by how far earlier steps have drifted."""

    tolerance: Tolerance
    # The largest gap of an earlier step that was within rounding, and the largest relative one.
    absolute_drift: float = 0.0
    drift: float = 0.0
    # Whether rounding has changed the answer of a call such as torch.equal.
    has_flipped: bool = False
    # A smaller difference is not put down to other random numbers.
    least_by_chance = 0.0

    def for_repeat(self) -> "Rounding":
        """Returns the rule by which the reference is compared with its own repeat."""
        return Rounding(self.tolerance)

    def compare(self, step: Step, index: int, theirs: Value) -> tuple[Agreement, float]:
        """Compares one of the step's values, and adds what it finds to the drift."""
        ours = value_at(step, index)
        # The compiler's own results owe their form to nothing that came before.
        is_source = step.call in (COMPILED_CALL, "grad")
        if _are_like_floats(ours, theirs):
            return self._compare_floats(ours, theirs, is_source)
        if ours == theirs:
            return Agreement.IDENTICAL, 0.0
        if is_source or not self.drift:
            return Agreement.DIFFERENT, math.inf
        # Rounding can change a comparison or a count that is made of the values.
        is_flag = all(one.form.startswith(_FLAGS) for one in (ours, theirs))
        self.has_flipped |= is_flag and not ours.is_printed
        is_explained = is_flag and self.has_flipped and self.drift <= self.tolerance.rounding
        return Agreement.ROUNDING if is_explained else Agreement.UNCLEAR, math.inf

    def _compare_floats(
        self, ours: Value, theirs: Value, is_source: bool
    ) -> tuple[Agreement, float]:
        size, tolerance = distance(ours, theirs), self.tolerance
        if not size:
            # The sign of a zero is no rounding, unless it is a small number that was cut for print.
            has_other_zero = str(ours.numbers) != str(theirs.numbers)
            is_unclear = has_other_zero and not (ours.peak or ours.resolution)
            return Agreement.UNCLEAR if is_unclear else Agreement.IDENTICAL, 0.0

        gaps, sizes = gaps_and_sizes(ours, theirs)
        # The lower median, so that a mask of huge numbers hides nothing among the others.
        typical = statistics.median_low([one for one in sizes if one] or [0.0])
        pairs = zip(gaps, sizes, strict=True)
        if all(gap <= tolerance.rounding * max(one, typical) for gap, one in pairs):
            self.absolute_drift, self.drift = max(self.absolute_drift, *gaps), max(self.drift, size)
            return Agreement.ROUNDING, size
        if max(gaps) <= GROWTH * self.absolute_drift:
            # The difference of two values that agreed is small, but not small against itself.
            return Agreement.ROUNDING, size

        # An error that is measured against the reference is 0 there, whatever its size.
        is_an_error = self.drift and not is_source and not any(ours.numbers)
        is_jump = size >= max(tolerance.bug, min(1.0, GROWTH * self.drift))
        self.drift = max(self.drift, size)
        is_clear = is_jump and not is_an_error and max(gaps) > tolerance.near_zero
        return Agreement.DIFFERENT if is_clear else Agreement.UNCLEAR, size


def compare_runs(reference: Recording, other: Recording, repeat: Recording) -> Difference:
    """`repeat` is a second run like the reference, which shows what varies by itself."""
    worst = Difference(Agreement.IDENTICAL)
    for found in differences(reference, other, repeat, Rounding(tolerance_for(reference, other))):
        worst = max(worst, found, key=lambda one: one.agreement)
        if worst.agreement > Agreement.UNCLEAR:
            break
    return worst


def differences(
    reference: Recording, other: Recording, repeat: Recording, rule: Rounding
) -> Iterator[Difference]:
    """Yields the worst difference of each step that both runs have, in the reference's order."""
    others, repeats = ({step.key: step for step in one.steps} for one in (other, repeat))
    for step in reference.steps:
        if step.key in others:
            yield _compare_step(step, others[step.key], repeats.get(step.key, step), rule)


def _compare_step(step: Step, other: Step, again: Step, rule: Rounding) -> Difference:
    worst = Difference(Agreement.IDENTICAL, step)
    for index in range(max(len(step.values), len(other.values))):
        ours, theirs, repeated = (value_at(one, index) for one in (step, other, again))
        if ours != repeated and not ours.is_tensor:
            # A time or an address.
            continue
        agreement, size = rule.compare(step, index, theirs)
        if agreement > Agreement.ROUNDING and ours != repeated:
            own, _ = rule.for_repeat().compare(step, index, repeated)
            agreement = Agreement.UNSTEADY if own > Agreement.ROUNDING else agreement
        is_random = step.drew_random or step.random_state != other.random_state
        is_by_chance = is_random and size >= rule.least_by_chance and ours.form == theirs.form
        if agreement in (Agreement.UNCLEAR, Agreement.DIFFERENT) and is_by_chance:
            agreement = Agreement.RANDOM_STREAM
        if agreement > worst.agreement:
            worst = Difference(agreement, step, ours, theirs, size)
    return worst


def value_at(step: Step, index: int) -> Value:
    return step.values[index] if index < len(step.values) else _MISSING


def _are_like_floats(ours: Value, theirs: Value) -> bool:
    return ours.is_float and ours.form == theirs.form and len(ours.numbers) == len(theirs.numbers)


def gaps_and_sizes(ours: Value, theirs: Value) -> tuple[list[float], list[float]]:
    pairs = list(zip(ours.numbers, theirs.numbers, strict=True))
    resolution = max(ours.resolution, theirs.resolution)
    gaps = [max(0.0, abs(a - b) - resolution) for a, b in pairs]
    return gaps, [max(abs(a), abs(b)) for a, b in pairs]


def distance(ours: Value, theirs: Value) -> float:
    """Returns the relative gap, or infinity for unequal values that are not like floats."""
    if not _are_like_floats(ours, theirs):
        return 0.0 if ours == theirs else math.inf
    # The sums over a large tensor may have been taken in another order.
    slack = 1e-12 * math.hypot(*ours.numbers) if ours.peak else 0.0
    if math.dist(ours.numbers, theirs.numbers) <= slack and ours.checksum == theirs.checksum:
        return 0.0
    gaps, sizes = gaps_and_sizes(ours, theirs)
    overall = math.hypot(*gaps) / (math.hypot(*sizes) or 1)
    # A few wrong elements of a large tensor show in few of its sums, and rounding in all.
    outlier = (max(gaps) - 10 * statistics.median(gaps)) / ours.peak if ours.peak else 0.0
    return max(overall, outlier, math.ulp(1))

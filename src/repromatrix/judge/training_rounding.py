"""Tells rounding from a bug in a training run.

Training magnifies rounding, by an amount that no rule can foresee. So it is measured, by a run like
the reference whose last digits were nudged on purpose. That leaves nothing unclear.
"""

import copy
import math

from repromatrix.judge.comparison import (
    GROWTH,
    Agreement,
    Rounding,
    Tolerance,
    distance,
    gaps_and_sizes,
    value_at,
)
from repromatrix.model.recording import Recording, Step, Value

# How much further than a nudged run another release may move by rounding alone.
_MARGIN = 10


class MeasuredRounding(Rounding):
    least_by_chance = 0.03

    def __init__(self, tolerance: Tolerance, nudged: Recording) -> None:
        """Until a nudged run is needed, an empty recording stands in for it."""
        super().__init__(tolerance)
        self._nudged = {step.key: step for step in nudged.steps}
        # The most that nudging has moved each value so far, and the loss.
        self._moved: dict[tuple[str, int, str, int], float] = {}
        self._loss_moved = 0.0

    def for_repeat(self) -> Rounding:
        return copy.copy(self)

    def compare(self, step: Step, index: int, theirs: Value) -> tuple[Agreement, float]:
        ours, moved, tolerance = value_at(step, index), self._noise(step, index), self.tolerance
        size = distance(ours, theirs)
        if not size:
            return Agreement.IDENTICAL, size
        if math.isinf(size):
            # Rounding can change an index or a count, but only after it has changed something else.
            is_rounding = self.drift > 0 and moved > 10 * tolerance.across_releases
            return Agreement.ROUNDING if is_rounding else Agreement.DIFFERENT, size
        if moved > tolerance.bug and max(gaps_and_sizes(ours, theirs)[0]) <= tolerance.near_zero:
            return Agreement.ROUNDING, size
        # Printed numbers may be all that a run shows. Then only their past tells how they drift.
        moved = max(moved, self.drift) if ours.is_printed else moved
        # However far the nudged run has come, rounding grows from what it was and does not leap.
        reach = max(tolerance.bug, 10 * GROWTH * self.drift) if self.drift else 0.0
        least = tolerance.across_releases if ours.is_tensor else tolerance.rounding
        if size > max(least, min(_MARGIN * moved, reach)):
            return Agreement.DIFFERENT, size
        self.drift = max(self.drift, size)
        return Agreement.ROUNDING, size

    def _noise(self, step: Step, index: int) -> float:
        """Returns the most that nudging has moved this value, or the loss, up to this step."""
        place = (step.file, step.line, step.kind, index)
        moved = distance(value_at(step, index), value_at(self._nudged.get(step.key, step), index))
        self._moved[place] = max(self._moved.get(place, 0.0), moved)
        if step.kind == "loss":
            self._loss_moved = max(self._loss_moved, moved)
        return max(self._moved[place], self._loss_moved)

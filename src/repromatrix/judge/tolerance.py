"""How far apart two printed numbers are: the same, too far for rounding, or in between."""

import math
from enum import IntEnum

from repromatrix.judge.outputs import is_float


class Gap(IntEnum):
    NONE = 0
    # The last digits differ, as they do when the same sum is taken in another order.
    TINY = 1
    # Rounding could explain it, and so could a bug.
    UNCLEAR = 2
    LARGE = 3


def gap_between(compiled: str, eager: str, scale: float, is_low_precision: bool) -> Gap:
    """`scale` is the size of the largest number that was printed with them.

    It can make a gap unclear, but never tiny: the large number may have nothing to do with these.
    """
    if compiled == eager:
        return Gap.NONE
    ours, theirs = float(compiled), float(eager)
    if not (is_float(compiled) or is_float(eager)) or not math.isfinite(ours - theirs):
        return Gap.LARGE
    gap, size = abs(ours - theirs), max(abs(ours), abs(theirs))
    step = max(_last_digit(compiled), _last_digit(eager))
    has_many_digits = all(len(one.partition(".")[2]) >= 3 for one in (compiled, eager))
    if not gap:
        if is_float(compiled) != is_float(eager):
            return Gap.LARGE
        # -0.0000 is a small number that was rounded, but -0. is another zero than 0.
        return Gap.NONE if repr(ours) == repr(theirs) or has_many_digits else Gap.UNCLEAR

    # A script that prints its largest error prints 0 in eager, and hides the size of its values.
    is_an_error = theirs == 0
    if gap <= 1e-4 * (1 if is_an_error else size) + step * has_many_digits:
        return Gap.TINY
    relative, absolute = (0.1, 0.1) if is_low_precision else (0.01, 0.001)
    limit = relative * size + absolute * (10 if is_an_error else 1) + 1e-5 * scale + step
    return Gap.UNCLEAR if gap <= limit else Gap.LARGE


def _last_digit(number: str) -> float:
    """What rounding for print can add. torch prints "4." only for a whole number."""
    digits, _, exponent = number.partition("e")
    decimals = len(digits.partition(".")[2])
    return 1.01 * float(f"1e{exponent or 0}") * 10.0**-decimals if decimals else 0

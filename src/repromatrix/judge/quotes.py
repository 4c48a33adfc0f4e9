"""Decides which of a report's two quotes, the wrong output or the right one, a run printed.

People tidy what they quote, and releases reword their reprs. The output is tidied in the same
ways before it is matched, but only where that cannot hide what the report complains of.
"""

import bisect
import re
from decimal import Decimal
from functools import lru_cache
from typing import Literal

from repromatrix.judge.outputs import has_quote, is_float, lines_of

_WRAPPER = re.compile(r"\b(?:tensor|array|np\.\w+|torch\.Size)\(([^()]*)\)")
_ATTRIBUTES = [
    re.compile(rf",\s{{0,99}}{name}=[^,()]*")
    for name in ("dtype", "device", "grad_fn", "requires_grad")
]
_NUMBER = re.compile(r"-?(?<![\w.])\d{1,30}(?:\.\d{0,30})?(?:e[-+]?\d{1,3})?(?![\w.])")
_NOT_FINITE = re.compile(r"(?i)\b(?:nan|inf)\b")
_OBJECT = re.compile(r"\b([A-Z]\w{0,60})\(((?:[^()]|\([^()]*\)){0,500})\)")
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
# torch prints four decimals, so a whole number stands for anything that it would print as one.
_TORCH_ROUNDING = 5e-5
_MOST_ROUNDING = 0.05
_MIN_DIGITS = 3


# Judging one attempt asks this four times, and a long output takes most of a second.
@lru_cache(maxsize=4)
def quote_shown(
    output: str, wrong: str | None, right: str | None
) -> Literal["wrong", "right", None]:
    is_pair = bool(wrong and right)
    wrong, right = wrong or "", right or ""
    # Tidying would blur a bug that is in the last digits, or in a dtype.
    may_tidy = not (is_pair and (fits(wrong, right) or fits(right, wrong)))
    has_wrong, has_right = (
        has_quote(output, quote) or (may_tidy and fits(output, quote, is_pair))
        for quote in (wrong, right)
    )
    if has_wrong and not (has_right and has_quote(right, wrong)):
        return "wrong"
    if has_right and has_quote(wrong, right):
        # The bug prints the right text too, so it may be a reference beside another wrong result.
        is_shorter = len(lines_of(output)) < len(lines_of(wrong))
        has_right = is_shorter or has_quote(output, f"{right}\n{right}")
    return "right" if has_right else None


def fits(output: str, quote: str, is_pair: bool = True) -> bool:
    """Whether the quote could be this output, tidied by hand or printed by another release.

    With no second quote, nothing shows that the bug is not in a type or in the last digits. Those
    are then passed over only if the quote is a bare value that looks rounded or is not finite.
    """
    quote = _ADDRESS.sub("", quote)
    output = _with_quoted_objects(_ADDRESS.sub("", output), quote)
    numbers = [one for one in _NUMBER.findall(quote) if is_pair or _looks_rounded(one)]
    if is_pair or (not _WRAPPER.search(quote) and (numbers or _NOT_FINITE.search(quote))):
        for attribute in _ATTRIBUTES:
            output = output if attribute.search(quote) else attribute.sub("", output)
        output = output if _WRAPPER.search(quote) else _WRAPPER.sub(r" \1 ", output)
        output, quote = (
            _NOT_FINITE.sub(lambda found: found[0].lower(), text).replace(",", " ")
            for text in (output, quote)
        )
    return has_quote(_rounded(output, numbers), quote)


def _looks_rounded(number: str) -> bool:
    """Whether it has three digits or more, and is not exact in binary. 0.375 is exact."""
    digits = Decimal(number).normalize().as_tuple().digits
    return len(digits) >= _MIN_DIGITS and Decimal(number) != Decimal(float(number))


def _rounded(output: str, numbers: list[str]) -> str:
    """The output, in which each float that rounds to one of the numbers is spelled as that is."""
    numbers = sorted(numbers, key=float)

    def spell(found: re.Match[str]) -> str:
        value = float(found[0])
        place = bisect.bisect(numbers, value, key=float)
        neighbours = numbers[max(place - 1, 0) : place + 1]
        near = [one for one in neighbours if abs(float(one) - value) <= _rounding_of(one)]
        nearest = min(near, key=lambda one: abs(float(one) - value), default=found[0])
        return nearest if is_float(found[0]) else found[0]

    return _NUMBER.sub(spell, output)


def _rounding_of(number: str) -> float:
    if float(number).is_integer() and "e" not in number:
        return _TORCH_ROUNDING
    half_of_last_digit = float(f"0.5e{Decimal(number).as_tuple().exponent}")
    return min(half_of_last_digit, _MOST_ROUNDING * abs(float(number)))


def _with_quoted_objects(output: str, quote: str) -> str:
    """Spells an object inside a result as the quote does, if its repr now has other fields.

    A DTensor's `device_mesh=DeviceMesh(...)` is one. Whatever holds a float is a result itself.
    """
    for place in re.finditer(r"\w=(?=[A-Z])", quote):
        quoted = _OBJECT.match(quote, place.end())
        if not quoted or any(map(is_float, _NUMBER.findall(quoted[2]))):
            continue
        starts = re.finditer(rf"=(?={quoted[1]}\()", output)
        printed = list(filter(None, (_OBJECT.match(output, one.end()) for one in starts)))
        if printed and all(_fields(one[2]) != _fields(quoted[2]) for one in printed):
            for text in {one[0] for one in printed}:
                output = output.replace(text, quoted[0])
    return output


def _fields(text: str) -> list[str]:
    return re.findall(r"\b\w+[=:]", text)

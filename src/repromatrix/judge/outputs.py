"""Reads printed text as words and numbers, so that spacing and notation do not matter."""

import re
from dataclasses import dataclass

_FLOAT = r"\d+\.\d*(?:e[-+]?\d+)?|\d+e[-+]?\d+|(?:inf|nan)\b"
_TOKEN = re.compile(rf"0x[0-9a-fA-F]+|-?(?<![\w.])(?:{_FLOAT}|\d+)|\w+|\S")
_IS_FLOAT = re.compile(rf"-?(?:{_FLOAT})")
_IS_INTEGER = re.compile(r"-?\d{1,30}")
# A compiled function's results have another grad_fn, and a GPU's tensors name their device.
_GRAD_FN = re.compile(r"<[\w.]{0,99}(?:Backward|CopySlices)\w{0,99}(?: object at 0x\w+)?>")
_DEVICE = re.compile(r",\s{0,99}device='cuda:\d+'")


@dataclass(frozen=True)
class Line:
    """One thing that was printed. A tensor is one, however many rows it takes."""

    text: str
    tokens: tuple[str, ...]


def lines_of(output: str) -> list[Line]:
    groups: list[list[str]] = []
    depth = 0
    for row in _DEVICE.sub("", _GRAD_FN.sub("<grad_fn>", output)).split("\n"):
        if not row.strip():
            continue
        if depth <= 0 or not row[0].isspace():
            groups.append([])
            depth = 0
        groups[-1] += row.split()
        depth += sum(map(row.count, "([{")) - sum(map(row.count, ")]}"))
    texts = map(" ".join, groups)
    return [Line(text, tuple(_TOKEN.findall(text))) for text in texts]


def is_float(token: str) -> bool:
    return bool(_IS_FLOAT.fullmatch(token))


def is_number(token: str) -> bool:
    return is_float(token) or bool(_IS_INTEGER.fullmatch(token))


def has_quote(output: str, quote: str) -> bool:
    """Whether the output has each line of the quote, in order. 1.50 and 1.5e0 are the same."""
    lines = map(_spelled_out, lines_of(output))
    # A line of dots stands for what the quote leaves out.
    wanted = [_spelled_out(line) for line in lines_of(quote) if line.text.strip(".")]
    return bool(wanted) and all(any(_shows(line, one) for line in lines) for one in wanted)


def _shows(line: str, quote: str) -> bool:
    """A bare value is not found among others: it ends the line, and only a label may precede it."""
    first, last = quote[1:].partition(" ")[0], quote[:-1].rpartition(" ")[2]
    before, found, after = line.rpartition(quote) if _is_value(last) else line.partition(quote)
    if not found or (_is_value(last) and after):
        return False
    is_label = before.endswith((":", "=")) or not any(map(_is_value, before.split()))
    return is_label or not _is_value(first)


def _is_value(token: str) -> bool:
    return is_number(token) or token in ("True", "False", "None")


def _spelled_out(line: Line) -> str:
    tokens = (str(float(token)) if is_float(token) else token for token in line.tokens)
    return f" {' '.join(tokens)} "

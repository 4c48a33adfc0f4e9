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
_MAX_LABEL = 100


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
    text, position = "".join(f" {' '.join(_spelled_out(one))}\n" for one in lines_of(output)), 0
    # A line of dots stands for what the quote leaves out.
    for line in (line for line in lines_of(quote) if line.text.strip(".")):
        position = _end_of(_spelled_out(line), text, position)
        if not position:
            break
    return position > 0


def _end_of(tokens: list[str], text: str, start: int) -> int:
    """Where the text next has these tokens, or 0.

    A bare value is not found among others: it ends its line, and only a label may precede it.
    """
    ending = r"(?=\n)" if _is_value(tokens[-1]) else r"(?=\s)"
    pattern = re.compile(" " + r"\s+".join(map(re.escape, tokens)) + ending)
    for found in pattern.finditer(text, start):
        before = text[max(0, found.start() - _MAX_LABEL) : found.start()].rpartition("\n")[2]
        is_label = before.endswith((":", "=")) or not any(map(_is_value, before.split()))
        if is_label or not _is_value(tokens[0]):
            return found.end()
    return 0


def _is_value(token: str) -> bool:
    return is_number(token) or token in ("True", "False", "None")


def _spelled_out(line: Line) -> list[str]:
    return [str(float(token)) if is_float(token) else token for token in line.tokens]

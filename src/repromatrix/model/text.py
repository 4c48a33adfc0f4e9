"""Small conversions between text and values."""

import codecs
import hashlib
import re
from collections.abc import Mapping, Sequence

from repromatrix.model.errors import InputError

MAX_INPUT_BYTES = 1_000_000

_UNITS = {"": 1, "K": 10**3, "M": 10**6, "G": 10**9, "T": 10**12}
_ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f-\x9f\ufffe\uffff]")
_CREDENTIALS = re.compile(r"://[^/\s]+@")


def decode_input(
    data: bytes, name: str, encoding: str = "utf-8", limit: int = MAX_INPUT_BYTES
) -> str:
    """A user's file as text with Unix newlines, however their editor saved it."""
    if len(data) > limit:
        raise InputError(f"{name}: over the limit of {format_size(limit)}. Shorten it.")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data[: error.start].count(b"\n") + 1
        raise InputError(f"{name}:{line}: not valid {encoding}. Save the file as UTF-8.") from None
    if "\0" in text:
        raise InputError(f"{name}: holds NUL bytes, so it is not text. Save the file as UTF-8.")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def digest(*parts: object) -> str:
    """A short name for these values, the same in every process."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


def printable(text: str) -> str:
    """Removes terminal escapes, control characters and what UTF-8 or XML cannot hold."""
    if text.replace("\n", "").isprintable():
        return text
    return _ESCAPES.sub("", text).encode(errors="replace").decode()


def first_line(text: str, limit: int = 200) -> str:
    line = printable(text).strip().partition("\n")[0].rstrip()
    return line if len(line) <= limit else line[: limit - 3] + "..."


def hide_credentials(text: str) -> str:
    return _CREDENTIALS.sub("://***@", text)


def parse_size(text: str, option: str) -> int:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?(?:([KMGT])(I)?B?|B)", text.strip().upper())
    if not match or not float(match[1]):
        raise InputError(f"{option}: '{text}' is not a size. Write it like 20GB or 500MB.")
    prefix = match[2] or ""
    unit = 1024 ** list(_UNITS).index(prefix) if match[3] else _UNITS[prefix]
    return int(float(match[1]) * unit)


def format_size(size: int) -> str:
    prefix = max((p for p, unit in _UNITS.items() if unit <= max(size, 1)), key=_UNITS.__getitem__)
    return f"{round(size / _UNITS[prefix], 1):g} {prefix}B"


def listing(items: Sequence[str], most: int | None = None) -> str:
    """Joins the items as in "a, b and c". If there are over `most`, it ends as in "and 3 more"."""
    if most and len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1} more"]
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else "".join(items)


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def grouped(reasons: Mapping[str, str], most: int = 3) -> list[str]:
    """One line for each distinct reason, naming the first few things that it applies to."""
    names: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        names.setdefault(reason, []).append(name)
    lines = []
    for reason, group in names.items():
        rest = f" and {len(group) - most} more" if len(group) > most else ""
        lines.append(f"{', '.join(group[:most])}{rest}: {reason}")
    return lines

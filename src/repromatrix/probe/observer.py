"""Records the first value of each expression as code, for a script that `reduce` has rewritten."""

from __future__ import annotations

import math
import os
import sys
from typing import Any

MAX_ITEMS = 8
MAX_TEXT = 300
# Not the script's output, of which only the start and the end are kept.
RECORD = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "observed")

reported: set[int] = set()


def as_code(value: Any) -> str:
    """Raises an exception for a value that no short code gives."""
    kind, torch = type(value), sys.modules.get("torch")
    if kind in (type(None), bool, int, str) or (kind is float and math.isfinite(value)):
        return ascii(value)
    if kind in (list, tuple) and len(value) <= MAX_ITEMS:
        items = "".join(f"{as_code(item)}, " for item in value)
        return f"[{items}]" if kind is list else f"({items})"
    if kind is dict and len(value) <= MAX_ITEMS:
        return "{" + ", ".join(f"{as_code(k)}: {as_code(v)}" for k, v in value.items()) + "}"
    if torch and kind is torch.dtype:
        return str(value)
    if not torch or kind is not torch.Tensor:
        raise TypeError
    function = "randn" if value.is_floating_point() else "ones"
    arguments = [*map(str, value.shape)] or ["()"]
    arguments += [f"dtype={value.dtype}"] * (value.dtype != torch.float32)
    arguments += [f"device='{value.device.type}'"] * (value.device.type != "cpu")
    arguments += ["requires_grad=True"] * value.requires_grad
    return f"torch.{function}({', '.join(arguments)})"


def seen(number: int, value: Any) -> Any:
    if number not in reported:
        reported.add(number)
        try:
            code = as_code(value)
        except Exception:
            code = ""
        with open(RECORD, "a", encoding="ascii") as record:
            record.write(f"{number} {code if len(code) <= MAX_TEXT else ''}\n")
    return value

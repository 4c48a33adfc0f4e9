"""Sums a value up in a bounded size. The fields are those of `Value` in model/recording.py."""

from __future__ import annotations

import math
import sys
import zlib
from itertools import zip_longest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Iterator

    Summary = dict[str, Any]

# A tensor with more elements is folded into this many weighted sums.
MAX_NUMBERS = 32
MAX_VALUES = 64
MAX_DEPTH = 4
MAX_TEXT = 80
MAX_DENSE = 10**7
MAX_JOINED = 20_000


class Together(list):  # type: ignore[type-arg]
    """Tensors that are summed up as one value, as a model's weights are.

    A difference is then judged against all of them. In one alone it may be magnified noise, as
    where Adam scales up a gradient that should be zero.
    """


def summaries(value: object) -> list[Summary]:
    """One for the value, and one for each thing that it contains."""
    return [summary for summary, _ in zip(walk(value, MAX_DEPTH), range(MAX_VALUES))]


def is_tensor(value: object) -> bool:
    return issubclass(type(value), getattr(sys.modules.get("torch"), "Tensor", ()))


def walk(value: Any, depth: int) -> Iterator[Summary]:
    kind = type(value)
    if is_tensor(value):
        yield of_tensor(value)
    elif kind is Together:
        yield of_tensors(value)
    elif kind.__module__ == "numpy" and getattr(value, "dtype", None) is not None:
        yield from walk(value.reshape(-1)[:MAX_NUMBERS].tolist(), depth)
    elif issubclass(kind, float):
        is_finite = math.isfinite(value)
        numbers = [float(value)] if is_finite else []
        yield {"form": "float" if is_finite else str(value), "numbers": numbers, "is_float": True}
    elif value is None or kind in (bool, int, str, complex) or kind.__name__ == "dtype":
        text = ascii(value) if kind is not int or value.bit_length() < 999 else hex(value)
        if len(text) > MAX_TEXT:
            text = f"{text[:MAX_TEXT]}... {zlib.crc32(text.encode()):x}"
        yield {"form": text}
    elif issubclass(kind, (list, tuple, dict)):
        yield {"form": f"{kind.__name__} of {len(value)}"}
        for part in (value.values() if isinstance(value, dict) else value) if depth else ():
            yield from walk(part, depth - 1)
    else:
        yield {"form": kind.__name__}
        # Other objects, such as modules, hold much that is no result.
        for name in getattr(kind, "__dataclass_fields__", ()) if depth else ():
            yield from walk(getattr(value, name, None), depth - 1)


def of_tensor(tensor: Any) -> Summary:
    torch = sys.modules["torch"]
    try:
        if is_readable(torch, tensor):
            with torch._C.DisableTorchFunction(), torch.no_grad():
                return with_elements(torch, tensor)
    except Exception:
        # It has no elements to read, as inside vmap.
        pass
    return {"form": type(tensor).__name__, "is_tensor": True}


def of_tensors(tensors: list[Any]) -> Summary:
    parts = [part for part in map(of_tensor, joined(tensors)) if part.get("is_float")]
    columns = zip_longest(*(part["numbers"] for part in parts), fillvalue=0.0)
    forms = zlib.crc32(ascii(sorted(part["form"] for part in parts)).encode())
    has_gaps = any("NaN" in part["form"] for part in parts)
    peaks = [part.get("peak") or max(map(abs, part["numbers"]), default=0.0) for part in parts]
    return {
        "form": f"{len(tensors)} tensors{' with NaN or inf' * has_gaps} ({forms:x})",
        "is_tensor": True,
        "is_float": True,
        "numbers": [max(-1e308, min(sum(column), 1e308)) for column in columns],
        "peak": max(peaks, default=0.0),
        "checksum": sum(part.get("checksum", 0) for part in parts),
    }


def joined(tensors: list[Any]) -> list[Any]:
    """Small tensors are put end to end, since a summary of each would take longer than a step."""
    torch = sys.modules["torch"]
    small: dict[object, list[Any]] = {}
    large = []
    try:
        with torch._C.DisableTorchFunction(), torch.no_grad():
            for one in tensors:
                if is_readable(torch, one) and one.numel() < MAX_JOINED:
                    small.setdefault((one.dtype, one.device), []).append(one.reshape(-1))
                else:
                    large.append(one)
            return [*map(torch.cat, small.values()), *large]
    except Exception:
        # One of them is sparse, for example.
        return tensors


def is_readable(torch: Any, tensor: Any) -> bool:
    """A mode or a tracer of the script's would see our operations as the script's."""
    is_watched = torch._C._len_torch_dispatch_stack() or torch._C._get_tracing_state()
    is_plain = type(tensor) in (torch.Tensor, torch.nn.Parameter) and not is_watched
    # Operations on the meta device import Dynamo, which breaks if torch functions are disabled.
    with torch._C.DisableTorchFunction():
        return is_plain and not tensor.is_meta


def with_elements(torch: Any, tensor: Any) -> Summary:
    form = f"{str(tensor.dtype).rpartition('.')[2]} tensor of shape {list(tensor.shape)}"
    data = tensor.detach()
    if data.layout != torch.strided and data.numel() <= MAX_DENSE:
        data = data.to_dense()
    if data.is_quantized:
        data = data.dequantize()
    if data.is_complex():
        data = torch.view_as_real(data.resolve_conj())
    summary = {"is_tensor": True, "is_float": data.is_floating_point()}
    flat = data.reshape(-1).cpu().double()
    if not math.isfinite(flat.sum().item()):
        kinds = flat.isnan() + 2 * flat.isposinf() + 3 * flat.isneginf()
        places = zlib.crc32(ascii(folded(torch, kinds.double())).encode())
        form += (
            f" with {int(flat.isnan().sum())} NaN and {int(flat.isinf().sum())} inf ({places:x})"
        )
        flat = flat.nan_to_num(0.0, 0.0, 0.0)
    if len(flat) > MAX_NUMBERS:
        summary["peak"] = flat.abs().max().item()
        summary["checksum"] = flat.contiguous().view(torch.int32).sum().item()
    return {**summary, "form": form, "numbers": folded(torch, flat)}


def folded(torch: Any, flat: Any) -> list[float]:
    """A random projection, which keeps the distance between two tensors about as it is.

    The weights are whole numbers from a formula, so that every release of torch has the same.
    """
    if len(flat) > MAX_NUMBERS:
        rows = torch.nn.functional.pad(flat, (0, -len(flat) % MAX_NUMBERS)).view(-1, MAX_NUMBERS)
        index = torch.arange(len(rows), device="cpu") % 8191
        noise = (index * index * 2731 + index * 5417 + 1999) % 8191
        weights = (1 - 2 * (noise % 2)) * (4096 + noise)
        flat = weights.double() @ rows / 8192
    return list(flat.nan_to_num().tolist())

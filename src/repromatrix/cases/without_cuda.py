"""Rewrites a script to use the CPU where it names CUDA.

Patching torch instead would change what Dynamo traces. Every line keeps its number.
"""

import ast
import codecs
import copy
import itertools
import re
import warnings
from collections.abc import Iterator

_DEVICE = re.compile(r"cuda(:\d*)?")
# What each function of torch.cuda gives on a machine with one idle GPU.
_RESULTS = {
    **dict.fromkeys(["is_available", "is_bf16_supported"], "True"),
    **dict.fromkeys(["synchronize", "empty_cache", "set_device", "init"], "None"),
    **dict.fromkeys(["manual_seed", "manual_seed_all", "reset_peak_memory_stats"], "None"),
    **dict.fromkeys(["current_device", "get_device_name"], "'cpu'"),
    "device_count": "1",
}
_ARGUMENTS = {
    **dict.fromkeys(["device_ids", "device_id", "output_device"], "None"),
    "pin_memory": "False",
}


def without_cuda(source: bytes) -> bytes:
    """Rewrites a CUDA script for the CPU. Code that it cannot translate stays as it is."""
    source = source.removeprefix(codecs.BOM_UTF8)
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
        edits = sorted(_edits(tree), key=lambda edit: edit[0])
    except (SyntaxError, ValueError, RecursionError):
        return source
    starts = [0, 0, *itertools.accumulate(map(len, source.splitlines(keepends=True)))]
    parts, position = [], 0
    for (first_line, first_column), (last_line, last_column), text in edits:
        start = starts[first_line] + first_column
        # The line breaks that go are put back inside brackets, where they mean nothing.
        breaks = "\n" * (last_line - first_line)
        if breaks:
            text = f"{text[:-1]}{breaks})" if text.endswith(")") else f"({text}{breaks})"
        parts += [source[position:start], text.encode()]
        position = starts[last_line] + last_column
    return b"".join([*parts, source[position:]])


_Position = tuple[int, int]


def _edits(node: ast.AST) -> Iterator[tuple[_Position, _Position, str]]:
    if isinstance(node, ast.expr):
        start, end = (node.lineno, node.col_offset), _end_of(node)
        if text := _replacement(node):
            yield start, end, text
            return
        match node:
            case ast.Call(func=ast.Attribute(attr="cuda" | "pin_memory") as method):
                yield from _edits(method.value)
                line, column = _end_of(method)
                yield (line, column - len(method.attr)), end, "cpu()"
                return
            case ast.Attribute(attr="is_cuda"):
                yield from _edits(node.value)
                yield (end[0], end[1] - len(node.attr)), end, "is_cpu"
                return
            case ast.JoinedStr():
                # Before Python 3.12, the positions inside an f-string are unreliable.
                if (text := _rewritten(node)) != ast.unparse(node):
                    yield start, end, text
                return
    if isinstance(node, ast.keyword) and node.arg in _ARGUMENTS:
        yield (node.value.lineno, node.value.col_offset), _end_of(node.value), _ARGUMENTS[node.arg]
        return
    for child in ast.iter_child_nodes(node):
        yield from _edits(child)


def _rewritten(string: ast.JoinedStr) -> str:
    string = copy.deepcopy(string)
    for field in string.values:
        if isinstance(field, ast.FormattedValue):
            code = without_cuda(f"({ast.unparse(field.value)})".encode())
            field.value = ast.parse(code, mode="eval").body
    return ast.unparse(string)


def _end_of(node: ast.expr) -> _Position:
    return node.end_lineno or 0, node.end_col_offset or 0


def _replacement(node: ast.expr) -> str | None:
    match node:
        case ast.Constant(value="nccl" | "cpu:gloo,cuda:nccl"):
            return "'gloo'"
        case ast.Constant(value=str(text)) if _DEVICE.fullmatch(text):
            return "'cpu'"
        case ast.JoinedStr(values=[ast.Constant(value="cuda:"), _]):
            return "'cpu'"
        case ast.Call(func=ast.Attribute(value=ast.Attribute(attr="cuda"), attr=name)):
            return _RESULTS.get(name)
        case ast.Attribute(
            value=ast.Attribute(value=ast.Name(id="torch"), attr="cuda"), attr="amp"
        ):
            return "torch.cpu.amp"
    return None

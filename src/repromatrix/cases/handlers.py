"""Finds what a script prints when it catches an error and carries on."""

import ast
from collections.abc import Iterable, Iterator

_PRINTERS = ("print", "write", "error", "warning", "exception")
_EXITS = ("exit", "_exit", "quit", "fail")


def swallowing_handlers(tree: ast.Module) -> list[ast.ExceptHandler]:
    return [
        handler
        for node in ast.walk(tree)
        # A block that fails when nothing was raised expects its exception.
        if isinstance(node, ast.Try) and not any(map(_always_fails, node.body + node.orelse))
        for handler in node.handlers
        if not any(map(_always_fails, handler.body))
    ]


def printed_phrases(tree: ast.Module) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The longest fixed text of each print: in such `except` blocks, and everywhere else."""
    on_error = set(_prints(swallowing_handlers(tree)))
    otherwise = {_phrase(call) for call in _prints([tree]) if call not in on_error} - {""}
    # A rule such as "-----" is printed on both paths.
    return tuple(sorted(set(map(_phrase, on_error)) - otherwise)), tuple(sorted(otherwise))


def _callee(node: ast.AST) -> str:
    function = node.func if isinstance(node, ast.Call) else None
    return str(getattr(function, "attr", None) or getattr(function, "id", ""))


def _prints(roots: Iterable[ast.AST]) -> Iterator[ast.Call]:
    for node in (node for root in roots for node in ast.walk(root)):
        if isinstance(node, ast.Call) and node.args and _callee(node) in _PRINTERS:
            yield node


def _phrase(call: ast.Call) -> str:
    parts = [
        part
        for argument in call.args
        for part in (argument.values if isinstance(argument, ast.JoinedStr) else [argument])
    ]
    texts = [p.value for p in parts if isinstance(p, ast.Constant) and isinstance(p.value, str)]
    lines = [line.partition("%")[0].strip() for text in texts for line in text.split("\n")]
    return max(lines, key=len, default="")


def _always_fails(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Assert):
        return isinstance(statement.test, ast.Constant) and not statement.test.value
    if isinstance(statement, ast.Expr) and isinstance(call := statement.value, ast.Call):
        return _callee(call) in _EXITS and any(getattr(code, "value", 1) for code in call.args)
    return isinstance(statement, ast.Raise)

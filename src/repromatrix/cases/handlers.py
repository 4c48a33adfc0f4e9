"""Finds what a script does with an error that it catches and carries on from."""

import ast
import re
from collections.abc import Iterator

from repromatrix.cases.syntax import callee, exit_status, is_exit, phrase_of, prints_in, walk

# What puts an error's class into its text.
_NAMES_THE_CLASS = re.compile(r"\b(type|repr|format_exc\w*)\(|__class__|!r\b")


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
    handlers = swallowing_handlers(tree)
    calls = set(prints_in(handlers))
    otherwise = {phrase_of(call.args) for call in prints_in([tree]) if call not in calls} - {""}
    on_error = {phrase_of(call.args) for call in calls}
    # Text that a block returns, such as "FAILED", is printed somewhere else.
    kept = (phrase_of([v]) for one in handlers if catches_bugs(one) for v in _kept_values(one))
    on_error |= {phrase for phrase in kept if re.search(r"\w{3}", phrase)}
    # A rule such as "-----" is printed on both paths.
    return tuple(sorted(on_error - otherwise)), tuple(sorted(otherwise))


def phrases_on_giving_up(tree: ast.Module) -> tuple[str, ...]:
    """Of each `except` block that ends with a status other than 0. Empty for a silent one."""
    phrases = set()
    for handler in (node for node in ast.walk(tree) if isinstance(node, ast.ExceptHandler)):
        value = getattr(handler.body[-1], "value", None) or getattr(handler.body[-1], "exc", None)
        is_return = isinstance(handler.body[-1], ast.Return)
        if value and (getattr(value, "value", 0) == 1 if is_return else exit_status(value)):
            phrases.add(phrase_of(a for call in prints_in([handler]) for a in call.args))
    return tuple(sorted(phrases))


def returned_errors(tree: ast.Module) -> list[ast.expr]:
    """The values in which such blocks hand their error on."""
    return [
        value
        for handler in filter(catches_bugs, swallowing_handlers(tree))
        for value in _kept_values(handler)
        if re.search(rf"\b({handler.name or 'format_exc'}|format_exc)\b", ast.unparse(value))
    ]


def is_bare_message(value: ast.expr) -> bool:
    return not (_NAMES_THE_CLASS.search(ast.unparse(value)) or re.search(r"\w", phrase_of([value])))


def catches_bugs(handler: ast.ExceptHandler) -> bool:
    """One for a missing import only chooses a fallback."""
    return not (handler.type and re.search("Import|ModuleNot", ast.unparse(handler.type)))


def _kept_values(handler: ast.ExceptHandler) -> Iterator[ast.expr]:
    for node in walk(handler.body):
        if isinstance(node, ast.Return | ast.Assign) and node.value:
            yield from node.value.elts if isinstance(node.value, ast.Tuple) else [node.value]
        elif isinstance(node, ast.Call) and callee(node) == "append":
            yield from node.args


def _always_fails(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Assert):
        return isinstance(statement.test, ast.Constant) and not statement.test.value
    if isinstance(statement, ast.Expr):
        call = statement.value
        return callee(call) == "fail" or (is_exit(call) and exit_status(call) != 0)
    return isinstance(statement, ast.Raise)

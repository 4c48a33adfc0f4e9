"""Reads how a script tells its result: what it checks, what it prints and how it exits."""

import ast
import re
from collections.abc import Iterator

from repromatrix.cases.syntax import (
    callee,
    exit_status,
    is_exit,
    mentions,
    names_set_from,
    parts_of,
    phrase_of,
    prints_in,
    walk,
)
from repromatrix.model.case import GpuGuard

_ASKS_FOR_GPU = ("is_available", "device_count", "has_triton", "HAS_GPU", "HAS_CUDA", "TEST_CUDA")
_ABOUT_SET_UP = re.compile(r"(?i)world_size|__version__|version_info|sys\.argv|os\.environ")
_BUG = r"(?:bug|bugg\w+|reproduc\w+|mismatch\w*|differ\w*|wrong|broken|problem|issue|present)"
_CLAIMS_BUG = re.compile(rf"(?i)(?<![a-z]){_BUG}(?![a-z])")
_DENIES = re.compile(r"(?i)(?<![a-z])(no|not|never|without|cannot|fixed|absent|gone)(?![a-z])|n't")
_SAYS_ZERO_MEANS_BUG = re.compile(
    r"(?i)\b(?:exit\w*|status|return ?code)\b[^.\n\d]{0,30}\b0\b"
    r"[)` ]*(?:if|when|means|indicates|on|for|with|[=:(#]|->)([^.,;\n\d]{0,60})"
)


def has_checks(tree: ast.Module) -> bool:
    """Whether it can fail on a wrong result."""
    preconditions = set(walk(_preconditions(tree)))
    conditional = set(walk(n for n in ast.walk(tree) if isinstance(n, ast.If | ast.Try)))
    return any(
        isinstance(node, ast.Assert)
        or re.match(r"_?assert|raises$|gradcheck|gradgradcheck|opcheck", callee(node))
        or (isinstance(node, ast.Raise) and node in conditional)
        or (is_exit(node) and exit_status(node) != 0)
        for node in ast.walk(tree)
        if node not in preconditions
    )


def _preconditions(tree: ast.Module) -> Iterator[ast.stmt]:
    """What may stop a script, yet checks no result: its set-up, and a model's own arguments."""
    for block in _guarding_blocks(tree):
        yield from block
    for node in ast.walk(tree):
        match node:
            case ast.Assert(test=test) if _is_about_set_up(test):
                yield node
            case ast.If(test=test) if _is_about_set_up(test):
                yield from (one for one in node.body if _stops(one))
            case ast.FunctionDef(name="__init__" | "forward" | "__torch_function__"):
                yield node


def _is_about_set_up(test: ast.expr) -> bool:
    """As `world_size == 2` is, and `total == world_size` is not."""
    sides = [test.left, *test.comparators] if isinstance(test, ast.Compare) else [test]
    variable = [side for side in sides if any(isinstance(n, ast.Name) for n in ast.walk(side))]
    return bool(variable) and all(
        _ABOUT_SET_UP.search(ast.unparse(side)) and not isinstance(side, ast.BinOp)
        for side in variable
    )


def prints_results(tree: ast.Module) -> bool:
    """Whether it prints more than fixed text and versions, or chooses what to print."""
    branches = (
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.ExceptHandler)
        or (isinstance(node, ast.If) and not mentions(node.test, {"__name__"}))
    )
    parts = parts_of(argument for call in prints_in([tree]) for argument in call.args)
    return any(prints_in(branches)) or not all(
        isinstance(one, ast.Constant) or mentions(one, {"__version__"}) for one in parts
    )


def phrases_that_depend_on(tree: ast.Module, *functions: str) -> tuple[str, ...]:
    """Of each print that shows what one of these functions returned, or is chosen by it."""
    names = names_set_from(tree, functions)
    branches = [n for n in ast.walk(tree) if isinstance(n, ast.If) and mentions(n.test, names)]
    calls = [*prints_in(branches), *(one for one in prints_in([tree]) if mentions(one, names))]
    choices = [one for one in walk(calls) if isinstance(one, ast.IfExp)]
    phrases = {phrase_of(call.args) for call in calls}
    phrases |= {phrase_of([side]) for one in choices for side in (one.body, one.orelse)}
    return tuple(sorted(phrases))


def stops_without_gpu(tree: ast.Module) -> bool:
    return any(not isinstance(block[-1], ast.Return) for block in _guarding_blocks(tree))


def gpu_guards(tree: ast.Module, source: str) -> Iterator[GpuGuard]:
    lines = source.split("\n")
    for block in _guarding_blocks(tree):
        stop = block[-1]
        statement, exits = lines[stop.lineno - 1].strip(), list(filter(is_exit, ast.walk(stop)))
        calls = [one for one in [*exits, *prints_in(block)] if isinstance(one, ast.Call)]
        words = phrase_of(argument for call in calls for argument in call.args)
        if exits or isinstance(stop, ast.Return):
            yield GpuGuard(statement, words, (exit_status(exits[0]) or 0) if exits else 0)
        else:
            yield GpuGuard(statement)


def _guarding_blocks(tree: ast.Module) -> Iterator[list[ast.stmt]]:
    """The statements that stop the script if it finds no GPU."""
    names = names_set_from(tree, _ASKS_FOR_GPU)
    for node in ast.walk(tree):
        if isinstance(node, ast.Assert) and _is_about_gpu_alone(node.test, names):
            if not ast.unparse(node.test).startswith("not "):
                yield [node]
        elif isinstance(node, ast.If) and _is_about_gpu_alone(node.test, names):
            is_negated = re.search(r"\bnot\b|<|== (0|'cpu')|!= 'cuda'", ast.unparse(node.test))
            block = node.body if is_negated else node.orelse
            if block and _stops(block[-1]):
                yield block


def _is_about_gpu_alone(test: ast.expr, names: set[str]) -> bool:
    """So not `assert f(torch.ones(1, device=device)) == 1`, which only uses the chosen device."""
    arguments = (a for n in ast.walk(test) if isinstance(n, ast.Call) for a in n.args + n.keywords)
    is_comparing_tensors = re.search(r"\.device\b", ast.unparse(test))
    return mentions(test, names) and not any(arguments) and not is_comparing_tensors


def _stops(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Return):
        return statement.value is None
    return isinstance(statement, ast.Raise) or is_exit(getattr(statement, "value", statement))


def exits_zero_with_bug(tree: ast.Module, prose: str) -> bool:
    """Whether the script is written the other way round, by its code or by what is said of it."""
    exits = [node for node in ast.walk(tree) if isinstance(node, ast.Call) and is_exit(node)]
    if all(exit_status(call) == 0 for call in exits):
        return False
    for said in _SAYS_ZERO_MEANS_BUG.finditer(prose):
        if _CLAIMS_BUG.search(said[1]):
            return not _DENIES.search(said[1])
    for node in ast.walk(tree):
        match node:
            case ast.IfExp(body=ast.Constant(value=first), orelse=ast.Constant(value=second)):
                if node in walk(exits) and {first, second} == {0, 1}:
                    return (first == 0) == _means_bug(node.test)
            case ast.If() | ast.ExceptHandler():
                for block in (node.body, getattr(node, "orelse", [])):
                    if _ends_with_zero(block) and _claims_bug(node, block):
                        return True
    return False


def _means_bug(test: ast.expr) -> bool | None:
    """True if the test holds with the bug, False if it holds without, and None if unknown."""
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        meaning = _means_bug(test.operand)
        return None if meaning is None else not meaning
    text = ast.unparse(test)
    if isinstance(test, ast.Name) and _CLAIMS_BUG.search(text):
        return not _DENIES.search(text)
    return False if callee(test) in ("equal", "allclose") else None


def _ends_with_zero(block: list[ast.stmt]) -> bool:
    last = getattr(block[-1], "value", getattr(block[-1], "exc", None)) if block else None
    returns_zero = isinstance(last, ast.Constant) and repr(last.value) == "0"
    return bool(last and (returns_zero or exit_status(last) == 0))


def _claims_bug(node: ast.If | ast.ExceptHandler, block: list[ast.stmt]) -> bool:
    said = " ".join(phrase_of(call.args) for call in prints_in(block))
    if _DENIES.search(said) or re.search(r"(?i)skip|expected|correct|\bok\b", said):
        return False
    if isinstance(node, ast.ExceptHandler):
        # With a narrow class, exiting with 0 more likely means that the error is the right one.
        is_broad = not node.type or ast.unparse(node.type).endswith("Exception")
        return is_broad or bool(_CLAIMS_BUG.search(said))
    return bool(_CLAIMS_BUG.search(said)) or _means_bug(node.test) == (block is node.body)

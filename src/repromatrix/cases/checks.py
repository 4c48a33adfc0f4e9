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
_DEFINITION = ast.FunctionDef | ast.ClassDef
# Marks where a draft left out an IPython magic, which may have held the failing call.
LEFT_OUT = "# Left out: "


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


def prints_too_early(tree: ast.Module) -> bool:
    """Whether all that it prints comes before any compiled code has run."""
    first = next(_compiled_steps(tree), None)
    if not first:
        return False
    later = [n for n in tree.body if n.lineno >= first.lineno or isinstance(n, _DEFINITION)]
    return not any(prints_in(later))


def last_step(tree: ast.Module, source: str) -> str:
    """The last statement that does more than show a result, unless it may be only a reference."""
    steps = [node for node in tree.body if not isinstance(node, _DEFINITION) and _called_in(node)]
    if not steps:
        return ""
    *earlier, last = steps
    if mentions(tree, {"compile"}):
        is_reference = last not in _compiled_steps(tree)
    else:
        is_repeated = any(_called_in(last)[0] in _called_in(step) for step in earlier)
        is_reference = is_repeated or mentions(last, {"np", "numpy"})
    return "" if is_reference else "\n".join(source.split("\n")[last.lineno - 1 : last.end_lineno])


def _called_in(statement: ast.stmt) -> list[str]:
    """The outermost first, and no print."""
    prints = set(prints_in([statement]))
    return [callee(n) for n in ast.walk(statement) if isinstance(n, ast.Call) and n not in prints]


def _compiled_steps(tree: ast.Module) -> Iterator[ast.stmt]:
    """The statements at the top that run compiled code."""
    definitions = [node for node in tree.body if isinstance(node, _DEFINITION)]
    compiled = names_set_from(tree, ["compile"]) - {"compile"}
    compiled |= {one.name for one in definitions if mentions(one, {"compile"})}
    for step in (node for node in tree.body if not isinstance(node, _DEFINITION)):
        calls = (node for node in ast.walk(step) if isinstance(node, ast.Call))
        if any(callee(call) in compiled or callee(call.func) == "compile" for call in calls):
            yield step

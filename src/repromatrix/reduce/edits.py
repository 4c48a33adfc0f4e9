"""Edits that take a project's structure apart, which a reducer that only deletes cannot do.

None has to keep the script's meaning, since each candidate is run.
"""

import ast
import copy
import re
from collections.abc import Iterator

from repromatrix.cases.syntax import callee
from repromatrix.reduce.trees import Definition, Edit, names_in, statements_in

_MAX_LINE = 90
_STEPS = re.compile(r"(?i)step|epoch|iter")


def fewer_steps(tree: ast.Module) -> Iterator[Edit]:
    """Cuts the numbers on lines that speak of steps or epochs, so that later checks are quick."""
    lines = ["", *ast.unparse(tree).split("\n")]
    for node in ast.walk(tree):
        match node:
            case ast.Constant(int(count)) if count > 9 and _STEPS.search(lines[node.lineno]):
                yield {node: ast.Constant(2)}


def ending_at_failure(tree: ast.Module, log: str) -> Iterator[Edit]:
    """Ends each function of a traceback at the part of its line that failed, the outermost first.

    What follows never ran where the bug is. On the good version it needs the results before it,
    and so keeps those from being reduced.
    """
    quoted = list(dict.fromkeys(line.strip() for line in log.split("\n")))
    found = [(ast.unparse(one), one, rest) for one, rest in _with_followers(tree, [])]
    for line in quoted:
        for statement, rest in ((one, rest) for text, one, rest in found if text == line):
            nodes = list(ast.walk(statement))
            called = {node.func for node in nodes if isinstance(node, ast.Call)}
            parts = [
                n for n in nodes if isinstance(n, ast.Call | ast.Attribute) and n not in called
            ]
            # The caller may need a value, and a compiler skips what gives none.
            returns = any(isinstance(one, ast.Return) for one in (statement, *rest))
            cuts = [ast.Return(part) if returns else ast.Expr(part) for part in reversed(parts)]
            for cut in cuts if isinstance(statement, ast.Assign) else [*cuts, statement]:
                yield {statement: cut, **{later: [] for later in rest}}


def _with_followers(
    node: ast.AST, outer: list[ast.stmt]
) -> Iterator[tuple[ast.stmt, list[ast.stmt]]]:
    """Each simple statement, with all that come after it in its function."""
    for block in (getattr(node, "body", []), getattr(node, "orelse", [])):
        for index, statement in enumerate(block):
            rest = [*block[index + 1 :], *outer]
            if hasattr(statement, "body"):
                yield from _with_followers(
                    statement, [] if isinstance(statement, Definition) else rest
                )
            else:
                yield statement, rest


def smaller_numbers(tree: ast.Module) -> Iterator[Edit]:
    """Equal numbers change together, since the sizes of tensors have to fit each other."""
    constants = [n for n in ast.walk(tree) if isinstance(n, ast.Constant)]
    for number in sorted({n.value for n in constants if type(n.value) is int}, reverse=True):
        equal = [n for n in constants if type(n.value) is int and n.value == number]
        for smaller in sorted({1, 2, max(2, number // 8)}) if number > 2 else ():
            yield {node: ast.Constant(smaller) for node in equal}


def inner_layers(tree: ast.Module) -> Iterator[Edit]:
    """Puts a layer in place of the model or the container that holds it."""
    defined = {node.name: node for node in tree.body if isinstance(node, Definition)}
    for name in names_in(tree):
        reached = [name.id] if name.id in defined else []
        for outer in reached:
            reached += sorted(
                {n.id for n in names_in(defined[outer])} & defined.keys() - {*reached}
            )
        for inner in reversed(reached[1:]):
            if type(defined[inner]) is type(defined[name.id]):
                yield {name: ast.Name(inner, ast.Load())}
    for node in statements_in(tree):
        if isinstance(node, ast.Assign | ast.Return) and node.value:
            for call in ast.walk(node.value):
                if callee(call) in defined and call is not node.value:
                    yield {node.value: call}


def inlined_definitions(tree: ast.Module) -> Iterator[Edit]:
    """Dissolves each function or class that is called in one place only."""
    # The walk reaches a statement before those inside it, so the innermost is kept.
    holders = {node: statement for statement in statements_in(tree) for node in ast.walk(statement)}
    for node in reversed(statements_in(tree)):
        if not isinstance(node, ast.FunctionDef | ast.ClassDef) or node.decorator_list:
            continue
        inside = set(ast.walk(node))
        uses = [name for name in names_in(tree) if name.id == node.name and name not in inside]
        calls = [one for one in holders if isinstance(one, ast.Call) and one.func in uses]
        if len(uses) != 1 or not calls:
            continue
        call, holder = calls[0], holders[calls[0]]
        if isinstance(node, ast.ClassDef):
            yield _dissolved_class(tree, node, call, holder)
        else:
            yield {node: [], **_inlined_call(node, call, holder)}


def _inlined_call(function: ast.FunctionDef, call: ast.Call, holder: ast.stmt) -> Edit:
    """The function's statements go before the statement that holds the call."""
    signature, edit, body = function.args, Edit(), list(function.body)
    names = [one.arg for one in (*signature.posonlyargs, *signature.args)]
    given: dict[str | None, ast.expr | None] = {
        **dict(zip(reversed(names), reversed(signature.defaults), strict=False)),
        **{a.arg: v for a, v in zip(signature.kwonlyargs, signature.kw_defaults, strict=True)},
        **dict(zip(names, call.args, strict=False)),
        **{keyword.arg: keyword.value for keyword in call.keywords},
    }
    assigned = {name.id for name in names_in(function, ast.Store)}
    for parameter, value in reversed(given.items()):
        uses = [name for name in names_in(function) if name.id == parameter]
        if not (parameter and value):
            continue
        if parameter in assigned or (len(uses) > 1 and not _is_plain(value)):
            body.insert(0, ast.Assign([ast.Name(parameter, ast.Store())], value))
        else:
            edit |= dict.fromkeys(uses, value)
    result = getattr(body.pop(), "value", None) if isinstance(body[-1], ast.Return) else None
    is_done = not result and isinstance(holder, ast.Expr) and holder.value is call
    return edit | {holder: body if is_done else [*body, holder], call: result or ast.Constant(None)}


def _dissolved_class(
    tree: ast.Module, node: ast.ClassDef, call: ast.Call, holder: ast.stmt
) -> Edit:
    """Methods become functions, and attributes variables. `forward` stands for the object."""
    methods = {one.name: _as_function(one) for one in node.body if isinstance(one, ast.FunctionDef)}
    others = [one for one in node.body if not isinstance(one, ast.FunctionDef | ast.Pass)]
    start = methods.pop("__init__", None)
    inside = set(ast.walk(node))
    attributes = [one for one in ast.walk(tree) if isinstance(one, ast.Attribute)]
    of_self = {one for one in attributes if getattr(one.value, "id", "") == "self"}
    members = {name: name for name in methods}
    members |= {name.id: name.id for one in others for name in names_in(one, ast.Store)}
    members |= {a.attr: a.attr for a in of_self & inside if isinstance(a.ctx, ast.Store)}
    result: ast.expr = ast.Constant(None)
    for name in sorted(methods.keys() & {"forward", "__call__"}):
        members[name] = methods[name].name = f"{node.name.lower()}_{name.strip('_')}"
        result = ast.Name(members[name], ast.Load())

    edit: Edit = {node: [*others, *methods.values()], call: result}
    if start:
        start.body = [one for one in start.body if not ast.unparse(one).startswith("super(")]
        start.body.append(ast.Return(result))
        edit |= _inlined_call(start, call, holder)
    ours = (a for a in attributes if a.attr in members and (a in of_self) == (a in inside))
    return edit | {one: ast.Name(members[one.attr], one.ctx) for one in ours}


def _as_function(method: ast.FunctionDef) -> ast.FunctionDef:
    function = copy.copy(method)
    function.args = copy.copy(method.args)
    function.args.args = method.args.args[1:]
    return function


def inlined_variables(tree: ast.Module) -> Iterator[Edit]:
    """Puts a value in place of its variable, as long as the lines stay easy to read."""
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    for block in (tree.body, *(function.body for function in functions)):
        for index, node in enumerate(block):
            if not (isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name)):
                continue
            name, uses, longest = node.targets[0].id, [], 0
            for later in block[index + 1 :]:
                if found := [one for one in names_in(later) if one.id == name]:
                    uses += found
                    longest = max(longest, *map(len, ast.unparse(later).split("\n")))
                if any(one.id == name for one in names_in(later, ast.Store)):
                    break
            fits = longest + len(ast.unparse(node.value)) <= _MAX_LINE
            if _is_plain(node.value) or (len(uses) == 1 and fits):
                yield {node: [], **dict.fromkeys(uses, node.value)}


def _is_plain(value: ast.expr) -> bool:
    return isinstance(value, ast.Name | ast.Constant)

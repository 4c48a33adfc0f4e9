"""Edits of a syntax tree, and the measure by which one script is smaller than another."""

import ast
from collections import Counter
from collections.abc import Iterator
from typing import Any

from pyflakes.checker import Checker
from pyflakes.messages import UndefinedName

# What takes the place of each node. Several statements, or none, may take that of a statement.
Edit = dict[ast.AST, ast.AST | list[ast.stmt]]
Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef

_NODES_PER_STATEMENT = 5


def edited(tree: ast.Module, edit: Edit) -> ast.Module:
    """Edits a copy. A replacement may hold other edited nodes, or the one that it replaces."""
    left = dict(edit)

    def copy(one: Any) -> Any:
        if isinstance(one, list):
            parts = map(copy, one)
            return [item for part in parts for item in (part if isinstance(part, list) else [part])]
        if not isinstance(one, ast.AST):
            return one
        if one in left:
            return copy(left.pop(one))
        fields = {name: copy(value) for name, value in ast.iter_fields(one)}
        if fields.get("body") == []:
            fields["body"] = [ast.Pass()]
        return ast.copy_location(type(one)(**fields), one)

    result: ast.Module = ast.fix_missing_locations(copy(tree))
    return result


def statements_in(root: ast.AST) -> list[ast.stmt]:
    return [n for n in ast.walk(root) if isinstance(n, ast.stmt) and not isinstance(n, ast.Pass)]


def size_of(tree: ast.Module) -> tuple[int, int]:
    """The amount of code, and then the sum of its whole numbers, which are sizes and steps."""
    nodes = [node for node in ast.walk(tree) if not isinstance(node, ast.expr_context)]
    numbers = (n.value for n in nodes if isinstance(n, ast.Constant) and type(n.value) is int)
    return len(nodes) + _NODES_PER_STATEMENT * len(statements_in(tree)), sum(numbers)


def names_in(root: ast.AST, context: type[ast.expr_context] = ast.Load) -> Iterator[ast.Name]:
    return (n for n in ast.walk(root) if isinstance(n, ast.Name) and isinstance(n.ctx, context))


def imported_as(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def is_future(node: ast.AST) -> bool:
    return isinstance(node, ast.ImportFrom) and node.module == "__future__"


def with_first(tree: ast.Module, code: str) -> ast.Module:
    """Puts some code before all but the imports from __future__, which must lead."""
    body = [*ast.parse(code).body, *tree.body]
    return ast.Module(sorted(body, key=lambda statement: not is_future(statement)), [])


def plain_mistakes(tree: ast.Module) -> set[str]:
    """Undefined names, calls of a constant or a module, and zeros that are looked into."""
    undefined = (one for one in Checker(tree).messages if isinstance(one, UndefinedName))
    mistakes = {str(one.message_args[0]) for one in undefined}
    imports = (node for node in tree.body if isinstance(node, ast.Import))
    modules = {imported_as(alias) for node in imports for alias in node.names}
    for node in ast.walk(tree):
        match node:
            case ast.Call(ast.Constant()) | ast.Attribute(ast.Constant(0 | None)):
                mistakes.add(ast.unparse(node))
            case ast.Subscript(ast.Constant(0 | None)):
                mistakes.add(ast.unparse(node))
            case ast.Call(ast.Name(name)) if name in modules:
                mistakes.add(name)
    return mistakes


def unused(tree: ast.Module) -> dict[ast.stmt, frozenset[str]]:
    """The definitions, imports and assignments whose names nothing reads, with those names."""
    # For each statement, the names that are read in its function, or else in the whole script.
    reads: dict[ast.stmt, Counter[str]] = {}
    for scope in ast.walk(tree):
        if isinstance(scope, ast.Module | ast.FunctionDef):
            inside = [one for one in statements_in(scope) if one is not scope]
            if scope is tree or not any(isinstance(one, ast.Global) for one in inside):
                counted = Counter(name.id for name in names_in(scope))
                reads |= dict.fromkeys(inside, counted)
    members = {one for n in ast.walk(tree) if isinstance(n, ast.ClassDef) for one in n.body}
    found = {}
    for node in statements_in(tree):
        names: set[str] = set()
        if isinstance(node, Definition):
            names = {node.name}
        elif isinstance(node, ast.Import | ast.ImportFrom):
            names = set(map(imported_as, node.names))
        elif isinstance(node, ast.Assign):
            names = {name.id for one in node.targets for name in names_in(one, ast.Store)}
        own_reads = sum(name.id in names for name in names_in(node)) if names else 0
        if names and node not in members and sum(reads[node][name] for name in names) == own_reads:
            found[node] = frozenset(names)
    return found


def without_leftovers(tree: ast.Module, before: ast.Module) -> ast.Module:
    """Drops what an edit left unused. What was unused before it may be there for its effect."""
    kept = set(unused(before).values())
    while dead := [node for node, names in unused(tree).items() if names not in kept]:
        tree = edited(tree, {node: [] for node in dead})
    return tree

"""Python's rules for which scope a name belongs to."""

import ast
from collections.abc import Iterator

from repromatrix.reduce.trees import Definition, imported_as

_Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_Scope = _Function | ast.ClassDef | ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


def in_scope(scope: ast.AST) -> Iterator[ast.AST]:
    """Yields the nodes of a scope, and those that open a scope inside it, but not their content."""
    for child in ast.iter_child_nodes(scope):
        yield child
        if not isinstance(child, _Scope):
            yield from in_scope(child)


def name_bound_by(node: ast.AST) -> str | None:
    if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
        return node.id
    if isinstance(node, ast.alias):
        return imported_as(node) if node.name != "*" else None
    if isinstance(node, Definition | ast.ExceptHandler | ast.MatchAs | ast.MatchStar):
        return node.name
    return node.arg if isinstance(node, ast.arg) else None


def bound_in(scope: ast.AST, with_imports: bool = True) -> set[str]:
    is_module = isinstance(scope, ast.Module)
    nodes = ast.walk(scope) if is_module else in_scope(scope)
    declared = {name for node in nodes if isinstance(node, ast.Global) for name in node.names}
    binders = (node for node in in_scope(scope) if with_imports or not isinstance(node, ast.alias))
    bound = set(filter(None, map(name_bound_by, binders)))
    return bound | declared if is_module else bound - declared


def locals_at(tree: ast.Module) -> dict[ast.AST, set[str]]:
    """For each node, the names that are not global there."""
    found = {}

    def visit(node: ast.AST, here: set[str], in_methods: set[str]) -> None:
        found[node] = here
        inside = in_methods | bound_in(node) if isinstance(node, _Scope) else here
        for child in ast.iter_child_nodes(node):
            # Defaults, decorators and base classes belong to the scope around a definition.
            is_head = isinstance(node, Definition) and not isinstance(child, ast.stmt)
            if is_head or isinstance(child, ast.arguments) or not isinstance(node, _Scope):
                visit(child, here, in_methods)
            else:
                visit(child, inside, in_methods if isinstance(node, ast.ClassDef) else inside)

    visit(tree, set(), set())
    return found

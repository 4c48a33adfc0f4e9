"""What one run of a script shows: the statements that ran, and the values of its expressions.

The script is rewritten to record these as it goes, so that they outlast a crash. It has to run with
compiling switched off, or Dynamo would run its functions unseen.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterator

from repromatrix.cases.syntax import parsed
from repromatrix.reduce.trees import Edit, edited, is_future, with_first

# What the rewritten script imports: probe/observer.py.
OBSERVER = "repromatrix_observer"
_WORTH_REPLACING = ast.Name | ast.Attribute | ast.Subscript | ast.Call | ast.BinOp | ast.ListComp


class Observed:
    def __init__(self, tree: ast.Module, run: Callable[[str], str]) -> None:
        """`run` runs a script, and returns what the observer has recorded."""
        statements = (node for node in ast.walk(tree) if isinstance(node, ast.stmt))
        self._statements = [one for one in statements if not is_future(one)]
        expressions = list(_expressions(tree))
        edit: Edit = {}
        for number, statement in enumerate(self._statements):
            edit[statement] = [ast.Expr(_seen(number, ast.Constant(0))), statement]
        for number, (_, node) in enumerate(expressions, len(self._statements)):
            edit[node] = _seen(number, node)
        record = run(ast.unparse(with_first(edited(tree, edit), f"import {OBSERVER}")))
        seen = {int(n): text for n, text in re.findall(r"(?m)^(\d+) (.*)", record)}
        self._ran = {one for number, one in enumerate(self._statements) if number in seen}
        # By text, so that the values still apply once the script has been edited.
        self._values = {
            key: seen[number]
            for number, (key, _) in enumerate(expressions, len(self._statements))
            if seen.get(number)
        }

    def never_ran(self) -> list[ast.stmt]:
        """Lists the outermost statements that never ran, the uncalled methods and docstrings."""
        ran = self._ran
        classes = (one for one in self._statements if isinstance(one, ast.ClassDef))
        methods = (m for one in classes for m in one.body if isinstance(m, ast.FunctionDef))
        unused: set[ast.stmt] = {m for m in methods if m.body[0] not in ran}
        unused |= {one for one in self._statements if one not in ran or _is_docstring(one)}
        unused -= {inner for one in unused for inner in ast.walk(one) if inner is not one}
        return [one for one in self._statements if one in unused]

    def literal_values(self, tree: ast.Module) -> Iterator[Edit]:
        """Puts a value in place of the code that gave it, such as an option or a batch of data."""
        equal = defaultdict(list)
        for key, node in reversed(list(_expressions(tree))):
            equal[key].append(node)
        for key, nodes in equal.items():
            literal = parsed(self._values.get(key, ""))
            if literal and literal.body and isinstance(literal.body[0], ast.Expr):
                yield dict.fromkeys(nodes, literal.body[0].value)


def _seen(number: int, value: ast.expr) -> ast.Call:
    function = ast.Attribute(ast.Name(OBSERVER, ast.Load()), "seen", ast.Load())
    return ast.Call(function, [ast.Constant(number), value], [])


def _expressions(node: ast.AST, scope: str = "") -> Iterator[tuple[str, ast.expr]]:
    """Yields each expression after those inside it, with a key that names it and its function."""
    scope += f"{node.name}." if isinstance(node, ast.FunctionDef | ast.ClassDef) else ""
    for child in ast.iter_child_nodes(node):
        is_annotation = child in (getattr(node, "annotation", 0), getattr(node, "returns", 0))
        if is_annotation or isinstance(child, ast.JoinedStr | ast.pattern):
            continue
        yield from _expressions(child, scope)
        is_read = isinstance(getattr(child, "ctx", ast.Load()), ast.Load)
        is_result = isinstance(node, ast.Expr | ast.Return)
        is_a_value = not is_result and child is not getattr(node, "func", None)
        if isinstance(child, _WORTH_REPLACING) and is_read and is_a_value:
            yield scope + ast.unparse(child), child


def _is_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)

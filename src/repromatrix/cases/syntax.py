"""Small questions about a script's syntax tree, which several readers ask."""

import ast
from collections.abc import Iterable, Iterator

_PRINTERS = ("print", "pprint", "display", "write", "info", "error", "warn", "warning", "exception")
_EXITS = ("exit", "_exit", "quit", "SystemExit")


def callee(node: ast.AST) -> str:
    """The last name of what a call calls, as "equal" for torch.equal(a, b)."""
    function = node.func if isinstance(node, ast.Call) else None
    return str(getattr(function, "attr", None) or getattr(function, "id", ""))


def walk(roots: Iterable[ast.AST]) -> Iterator[ast.AST]:
    return (node for root in roots for node in ast.walk(root))


def prints_in(roots: Iterable[ast.AST]) -> Iterator[ast.Call]:
    for node in walk(roots):
        if isinstance(node, ast.Call) and node.args and callee(node) in _PRINTERS:
            is_to_file = callee(node) == "write" and not mentions(node.func, {"stdout", "stderr"})
            if not is_to_file:
                yield node


def parts_of(values: Iterable[ast.expr]) -> Iterator[ast.expr]:
    """With each f-string taken apart."""
    for value in values:
        yield from value.values if isinstance(value, ast.JoinedStr) else [value]


def phrase_of(values: Iterable[ast.expr]) -> str:
    """The longest fixed text among these values, such as the arguments of a print."""
    parts = parts_of(values)
    texts = [p.value for p in parts if isinstance(p, ast.Constant) and isinstance(p.value, str)]
    lines = [line.partition("%")[0].strip() for text in texts for line in text.split("\n")]
    return max(lines, key=len, default="")


def is_exit(node: ast.AST) -> bool:
    return callee(node) in _EXITS


def exit_status(node: ast.AST) -> int | None:
    """Of a call such as sys.exit(1). None for anything else, or a status that is computed."""
    if not (isinstance(node, ast.Call) and is_exit(node)):
        return None
    match node.args:
        case [] | [ast.Constant(value=None)]:
            return 0
        case [ast.Constant(value=int(status))]:
            return status
        case [ast.Constant() | ast.JoinedStr()]:
            return 1
    return None


def names_set_from(tree: ast.Module, functions: Iterable[str]) -> set[str]:
    """These functions, and the variables that are assigned what one of them returns."""
    names = set(functions)
    assignments = (node for node in ast.walk(tree) if isinstance(node, ast.Assign))
    sources = [node for node in assignments if mentions(node.value, names)]
    targets = walk(target for node in sources for target in node.targets)
    return names | {node.id for node in targets if isinstance(node, ast.Name)}


def mentions(root: ast.AST, names: set[str]) -> bool:
    return any(getattr(n, "attr", getattr(n, "id", "")) in names for n in ast.walk(root))

"""Follows a script's imports through its project, in the order in which Python would run them."""

import ast
import copy
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from repromatrix.cases.checkout import Files
from repromatrix.cases.syntax import callee, parsed
from repromatrix.reduce.scopes import bound_in, in_scope, name_bound_by
from repromatrix.reduce.trees import Edit, edited, imported_as, names_in

MAIN = "__main__"
_Import = ast.Import | ast.ImportFrom
_FALSE_IN_A_MODULE = re.compile(r"(\w+\.)?TYPE_CHECKING|__name__ == '__main__'")


@dataclass(eq=False)
class Module:
    name: str
    path: str
    tree: ast.Module
    # Its statements, once it is loaded, without the imports from the project.
    body: list[ast.stmt] = field(default_factory=list)
    # What those imports named: by local name, the module and the attribute, if there is one.
    imports: dict[str, tuple[str, str]] = field(default_factory=dict)

    def target_of(self, node: _Import, alias: ast.alias) -> tuple[str, str]:
        """The module and the attribute that an import binds a name to."""
        if isinstance(node, ast.Import):
            return alias.name if alias.asname else imported_as(alias), ""
        package = self.name.split(".") + [""] * self.path.endswith("__init__.py")
        return ".".join(filter(None, [*package[: -node.level], node.module])), alias.name

    def names(self) -> list[str]:
        """The global names that it has once it has run."""
        handlers = (node for node in in_scope(self.tree) if isinstance(node, ast.ExceptHandler))
        deleted = set(map(name_bound_by, [*names_in(self.tree, ast.Del), *handlers]))
        return sorted({*bound_in(self.tree), *self.imports} - deleted)

    def exports(self) -> list[str]:
        for statement in self.tree.body:
            match statement:
                case ast.Assign([ast.Name("__all__")], ast.List(items) | ast.Tuple(items)):
                    listed = {getattr(item, "value", None) for item in items}
                    if all(isinstance(name, str) for name in listed):
                        return sorted(map(str, listed))
        return [name for name in self.names() if not name.startswith("_")]


class Modules:
    def __init__(self, script: ast.Module, files: Files) -> None:
        self._found = {MAIN: Module(MAIN, "", script)}
        self.loaded: dict[str, Module] = {}
        # The statements of all loaded modules, in the order in which they run.
        self.statements: list[ast.stmt] = []
        # The imports inside functions that are not loaded yet, each with its function's name.
        self._deferred: list[tuple[str, str]] = []
        for path, data in files:
            parts = path.removesuffix(".py").removesuffix("/__init__").split("/")
            if path.endswith(".py") and (tree := parsed(data)):
                branches = (node for node in ast.walk(tree) if isinstance(node, ast.If))
                dead = (b for b in branches if _FALSE_IN_A_MODULE.fullmatch(ast.unparse(b.test)))
                tree = edited(tree, {branch: branch.orelse for branch in dead})
                self._found[".".join(parts)] = Module(".".join(parts), path, tree)
                # A folder with no __init__.py is a package too.
                for package in (".".join(parts[:end]) for end in range(1, len(parts))):
                    self._found.setdefault(package, Module(package, "", ast.Module([], [])))
        self._load(MAIN)

    def _load(self, name: str) -> None:
        if name not in self._found:
            return
        self._load(name.rpartition(".")[0])
        if name in self.loaded:
            return
        module = self.loaded[name] = self._found[name]
        rebound = _rebound(module)
        for statement in module.tree.body:
            edit: Edit = {
                node: self._import(module, node, function, rebound)
                for node, function in _imports_in(statement)
            }
            self._load_deferred(module, statement)
            body = edited(ast.Module([statement], []), edit).body
            module.body += body
            self.statements += body

    def _load_deferred(self, module: Module, statement: ast.stmt) -> None:
        """An import is often put in a function because it would close a circle if it ran earlier.

        So it waits for the script's next statement, or for one that calls the function.
        """
        called = set(map(callee, in_scope(ast.Module([statement], []))))
        while due := [one for one in self._deferred if module.name == MAIN or one[0] in called]:
            self._deferred.remove(due[0])
            self._load(due[0][1])

    def _import(
        self, module: Module, node: _Import, function: ast.AST | None, rebound: set[str]
    ) -> list[ast.stmt]:
        """Loads what it names of the project, and returns the statements that take its place."""
        ours = [one for one in node.names if module.target_of(node, one)[0] in self._found]
        rest = copy.copy(node)
        rest.names = [alias for alias in node.names if alias not in ours]
        statements: list[ast.stmt] = [rest] if rest.names else []
        rebound = rebound | bound_in(function, with_imports=False) if function else rebound
        for alias in ours:
            source, attribute = module.target_of(node, alias)
            for needed in (source, f"{source}.{attribute}" if attribute else alias.name):
                if function:
                    self._deferred.append((getattr(function, "name", ""), needed))
                else:
                    self._load(needed)
            names = {imported_as(alias): attribute}
            if attribute == "*":
                names = {name: name for name in self._found[source].exports()}
            for local, name in names.items():
                if local in rebound:
                    # The name is then a variable, whose first value is that of a stand-in name.
                    statements += ast.parse(f"{local} = _{len(module.imports)}_").body
                    local = f"_{len(module.imports)}_"
                module.imports[local] = (source, name)
        return statements


def _rebound(module: Module) -> set[str]:
    """The names that do not stand for one import throughout the module."""
    targets = defaultdict(set)
    for node, _ in _imports_in(module.tree):
        for alias in node.names:
            targets[imported_as(alias)].add(module.target_of(node, alias))
    several = {name for name, found in targets.items() if len(found) > 1}
    return several | bound_in(module.tree, with_imports=False)


def _imports_in(
    node: ast.AST, function: ast.AST | None = None
) -> Iterator[tuple[_Import, ast.AST | None]]:
    """Yields each import, with the function that it is in."""
    if isinstance(node, _Import):
        yield node, function
    is_function = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    for child in ast.iter_child_nodes(node):
        yield from _imports_in(child, node if is_function else function)

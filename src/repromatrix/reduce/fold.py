"""Folds a project's modules and a script's arguments into the script."""

import ast
import builtins
import copy
from collections import defaultdict
from dataclasses import dataclass, field

from repromatrix.cases.checkout import Files
from repromatrix.reduce.modules import MAIN, Module, Modules
from repromatrix.reduce.scopes import bound_in, locals_at, name_bound_by
from repromatrix.reduce.trees import Edit, edited, imported_as, with_first


@dataclass(eq=False)
class _Global:
    """A global name of one module."""

    nodes: list[ast.AST] = field(default_factory=list)
    # What it is bound to: the full name of each import, or else its own.
    values: set[str] = field(default_factory=set)
    # The local names at its uses, none of which it can take.
    hidden_by: set[str] = field(default_factory=set)


_Key = tuple[Module, str]


def with_arguments(tree: ast.Module, arguments: tuple[str, ...]) -> ast.Module:
    return with_first(tree, f"import sys\nsys.argv[1:] = {list(arguments)}" if arguments else "")


def folded(script: ast.Module, files: Files) -> ast.Module:
    """Each module's code stands where it is first imported, and all share one namespace."""
    modules = Modules(script, files)
    namespace = _Namespace(modules.loaded)
    body = edited(ast.Module(modules.statements, []), namespace.edit()).body
    is_import = ast.Import | ast.ImportFrom
    distinct = {ast.dump(one) if isinstance(one, is_import) else one: one for one in body}
    body = [one for one in distinct.values() if not isinstance(one, ast.Pass)]
    return with_first(ast.Module(body, []), namespace.shadowed_builtins())


class _Namespace:
    def __init__(self, modules: dict[str, Module]) -> None:
        self._modules = modules
        self._bound = {one: bound_in(ast.Module(one.body, [])) for one in modules.values()}
        self._globals: dict[_Key, _Global] = defaultdict(_Global)
        self._modules_as_values: dict[ast.AST, Module] = {}
        for module in modules.values():
            self._find_uses(module)
        self._names = self._choose_names()

    def _look_up(self, module: Module, name: str, depth: int = 0) -> Module | _Key:
        """Follows imports to where the name is bound. They may form a circle."""
        if name in self._bound[module]:
            return module, name
        if name in module.imports and depth < len(self._modules):
            source, attribute = module.imports[name]
            if not attribute:
                return self._modules[source]
            if (source, attribute) != (module.name, name):
                return self._look_up(self._modules[source], attribute, depth + 1)
        return self._modules.get(f"{module.name}.{name}") or (module, name)

    def _meaning(self, module: Module, node: ast.AST, local: set[str]) -> Module | _Key | None:
        if isinstance(node, ast.Attribute) and node.attr != "__dict__":
            owner = self._meaning(module, node.value, local)
            return self._look_up(owner, node.attr) if isinstance(owner, Module) else None
        name = node.id if isinstance(node, ast.Name) else name_bound_by(node)
        is_local = name in local or isinstance(node, ast.arg)
        return self._look_up(module, name) if name and not is_local else None

    def _find_uses(self, module: Module) -> None:
        values: dict[ast.AST, str] = {}
        skipped: set[ast.AST] = set()
        for node, local in locals_at(ast.Module(module.body, [])).items():
            if isinstance(node, ast.Import | ast.ImportFrom):
                for alias in node.names:
                    values[alias] = ".".join(filter(None, module.target_of(node, alias)))
            elif isinstance(node, ast.Subscript) and ast.unparse(node) == "sys.modules[__name__]":
                # The script's own module now holds what it is looking for.
                skipped.add(node.slice)
            meaning = None if node in skipped else self._meaning(module, node, local)
            if meaning and isinstance(node, ast.Attribute):
                skipped |= set(ast.walk(node))
            if isinstance(meaning, Module):
                self._modules_as_values[node] = meaning
            elif meaning:
                found = self._globals[meaning]
                found.nodes.append(node)
                found.hidden_by |= local
                if not isinstance(getattr(node, "ctx", None), ast.Load):
                    found.values.add(values.get(node) or f"{meaning[0].name}:{meaning[1]}")

    def _choose_names(self) -> dict[_Key, str]:
        """A name gets its module's as a prefix only if it is taken for something else."""

        def rank(key: _Key) -> tuple[bool, bool, bool]:
            """Neither a builtin nor the `a` of `import a.b` can have another name."""
            values = self._globals[key].values
            return bool(values), values != {key[1]}, key[0].name != MAIN

        names, taken = {}, dict[str, set[str]]()
        bound = (
            key for key, one in self._globals.items() if one.values or key[1] in vars(builtins)
        )
        for module, name in sorted(bound, key=rank):
            found, new = self._globals[module, name], name
            while taken.get(new, found.values) != found.values or new in found.hidden_by:
                new = f"{module.name.strip('_').replace('.', '_')}_{new}"
            names[module, name], taken[new] = new, found.values
        return names

    def shadowed_builtins(self) -> str:
        """A module may read a builtin before it binds that name, as in print = partial(print)."""
        renamed = ((old, new) for (_, old), new in self._names.items() if old != new)
        return "\n".join(f"{new} = {old}" for old, new in renamed if old in vars(builtins))

    def edit(self) -> Edit:
        edit: Edit = {node: self._as_value(one) for node, one in self._modules_as_values.items()}
        for (module, name), found in self._globals.items():
            constants = {} if found.values else _constants_of(module)
            for node in found.nodes:
                new = _renamed(node, self._names.get((module, name), name))
                edit[node] = ast.Constant(constants[name]) if name in constants else new
        for module in self._modules.values():
            for node in ast.walk(ast.Module(module.body, [])):
                if isinstance(node, ast.Global):
                    edit[node] = ast.Global([self._names.get((module, n), n) for n in node.names])
        return edit

    def _as_value(self, module: Module) -> ast.expr:
        """For a module that is used as a value, as in getattr(models, name)."""
        members = {name: self._look_up(module, name) for name in module.names()}
        names = {name: self._names.get(key) for name, key in members.items() if type(key) is tuple}
        given = ", ".join(f"{name}={new}" for name, new in names.items() if new)
        return ast.parse(f"__import__('types').SimpleNamespace({given})", mode="eval").body


def _constants_of(module: Module) -> dict[str, str | None]:
    constants = {"__doc__": ast.get_docstring(module.tree, clean=False)}
    if module.name == MAIN:
        return constants
    return constants | {"__name__": module.name, "__file__": f"./{module.path}"}


def _renamed(node: ast.AST, name: str) -> ast.AST:
    if isinstance(node, ast.Name | ast.Attribute):
        return ast.Name(name, node.ctx)
    if isinstance(node, ast.alias):
        return node if imported_as(node) == name else ast.alias(node.name, name)
    renamed = copy.copy(node)
    vars(renamed)["name"] = name
    return renamed

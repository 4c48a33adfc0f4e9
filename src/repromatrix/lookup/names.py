"""The names in a case's script: those that its author chose, and those of the libraries."""

import ast
import warnings
from dataclasses import dataclass

from repromatrix.lookup.text import general_words_of, words_of
from repromatrix.privacy import publishable


@dataclass(frozen=True)
class Names:
    # Its variables, functions and classes, and the words of its strings. A visitor has others.
    own: frozenset[str]
    # The operators, classes and modules that it takes from a library.
    used: frozenset[str]
    strings: tuple[str, ...]


def names_in(source: str) -> Names:
    own, used, strings = [], [], []
    for node in _nodes(source):
        match node:
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name) | ast.arg(arg=name):
                own.append(name)
            case ast.Name(id=name, ctx=ast.Store()) | ast.Attribute(attr=name, ctx=ast.Store()):
                own.append(name)
            case ast.Attribute(attr=name) | ast.alias(name=name):
                used.append(name)
            case ast.ImportFrom(module=str(name)):
                used.append(name)
            case ast.Constant(value=str(text)):
                strings.append(text)
    chosen = frozenset(general_words_of(" ".join([*own, *strings]))) - {"0", "0.0", "=="}
    return Names(chosen, frozenset(words_of(publishable(" ".join(used)))) - {*own}, tuple(strings))


def _nodes(source: str) -> list[ast.AST]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError, RecursionError):
        # It may be written for a newer Python.
        return []

"""What a script seems to do, going by its text. This only ever shapes a draft's header."""

import ast
import re

from repromatrix.cases.checkout import Files
from repromatrix.cases.checks import always_fails, checks_in, compiled_steps, result_prints
from repromatrix.cases.files import helpers_in
from repromatrix.cases.guess import parse_code, runs_tests
from repromatrix.cases.syntax import (
    ASKS_IF_COMPILING,
    MEASUREMENTS,
    is_compiler,
    mentions,
    names_used,
    parsed,
    prints_in,
)


class Outline:
    """Outlines a script together with its helper modules."""

    def __init__(self, code: str, name: str, files: Files) -> None:
        self.tree = parse_code(code, name)
        self.handlers = _swallowing_handlers(self.tree)
        helpers = filter(None, (parsed(text) for _, text in helpers_in(files, code)))
        whole = ast.Module([node for one in (*helpers, self.tree) for node in one.body], [])
        names = names_used(whole)
        self.compiles = any(map(is_compiler, names))
        # It has an assertion, or fails on some condition.
        self.checks = runs_tests(whole) or bool(checks_in(whole))
        # It prints more than fixed text, or chooses what to print.
        self.prints_results = bool(result_prints(whole))
        # A handler prints, or hands its error on as a value.
        self.shows_caught_errors = any(
            any(prints_in([one])) or mentions(one, {one.name or "format_exc", "format_exc"})
            for one in filter(catches_bugs, _swallowing_handlers(whole))
        )
        # It reads Dynamo's counters, memory use or the like, which compiling rightly changes.
        self.inspects_compiler = any(
            MEASUREMENTS.search(one) or ASKS_IF_COMPILING.search(one) for one in names
        )

    @property
    def prints_too_early(self) -> bool:
        """Whether all that it prints comes before any compiled code has run."""
        first = next(compiled_steps(self.tree), None)
        if not first:
            return False
        kinds = ast.FunctionDef | ast.ClassDef
        later = [n for n in self.tree.body if n.lineno >= first.lineno or isinstance(n, kinds)]
        return not any(prints_in(later))


def _swallowing_handlers(tree: ast.Module) -> list[ast.ExceptHandler]:
    """The handlers after which the script carries on."""
    return [
        handler
        for node in ast.walk(tree)
        # A block that fails when nothing was raised expects its exception.
        if isinstance(node, ast.Try) and not any(map(always_fails, node.body + node.orelse))
        for handler in node.handlers
        if not any(map(always_fails, handler.body))
    ]


def catches_bugs(handler: ast.ExceptHandler) -> bool:
    """A handler for a missing import only chooses a fallback."""
    return not (handler.type and re.search("Import|ModuleNot", ast.unparse(handler.type)))

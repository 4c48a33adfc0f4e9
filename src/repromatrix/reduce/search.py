"""The order in which ever smaller candidates are tried."""

import ast
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

# Its `minimize` also shortens each string and renames each variable, which takes most of the
# checks and leaves a script that is harder to read.
from pysource_minimize._minimize_structure import MinimizeStructure

from repromatrix.cases.syntax import walk
from repromatrix.reduce import edits
from repromatrix.reduce.candidate import Candidate
from repromatrix.reduce.observed import Observed
from repromatrix.reduce.trees import (
    Definition,
    Edit,
    edited,
    names_in,
    plain_mistakes,
    size_of,
    statements_in,
    unused,
    without_leftovers,
)

_Step = Callable[[], object]
T = TypeVar("T")
_WORD = re.compile(r"[^\W\d]\w*")


class _Statements(MinimizeStructure):
    def minimize(self, node: object) -> None:
        if not isinstance(node, ast.expr):
            super().minimize(node)


class _Deletions(_Statements):
    def try_only(self, node: Any, *children: Any) -> bool:
        """Never puts a block in place of the `if` or the loop that holds it."""
        return False

    def try_without(self, nodes: Any) -> bool:
        """Keeps what gives a value to a function's caller, or to a name that is still read."""
        nodes = list(nodes)
        steps = list(walk(node for node in nodes if not isinstance(node, Definition)))
        rest = self.get_current_tree({id(node): [] for node in nodes})
        stored = {n.id for n in steps if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
        is_read = any(name.id in stored for name in names_in(rest))
        returns = any(isinstance(node, ast.Return) for node in steps)
        return not (is_read or returns) and bool(super().try_without(nodes))


class Search:
    def __init__(
        self,
        start: Candidate,
        has_bug: Callable[[Candidate], bool],
        observe: Callable[[Candidate], str],
    ) -> None:
        """Both functions run a candidate. `observe` is as `Observed` needs it."""
        self.best = start
        self._has_bug, self._run_observed = has_bug, observe
        self._tree = ast.parse(start.code)
        self._mistakes = plain_mistakes(self._tree)
        self._rejected: set[object] = set()

    def run(self, log: str = "", keeps_values: bool = False) -> None:
        """The steps that remove the most for each check come first, until none helps.

        `log` is that of the failure. `keeps_values` is for a symptom that any wrong value shows.
        """
        end_at_failure = partial(self._repeat, partial(edits.ending_at_failure, log=log))
        if not keeps_values:
            end_at_failure()
            self._repeat(edits.fewer_steps)
        self._drop_files()
        self._drop(self._observe().never_ran())
        self._drop(list(unused(self._tree)))
        inline: list[_Step] = [
            partial(self._repeat, edits.inlined_definitions),
            partial(self._repeat, edits.inlined_variables),
        ]
        if keeps_values:
            while self._helps([partial(self._minimize, _Deletions), *inline, self._drop_files]):
                pass
            return
        steps: list[_Step] = [
            partial(self._repeat, edits.inner_layers),
            end_at_failure,
            lambda: self._repeat(self._observe().literal_values, must_shorten=True),
            partial(self._minimize, _Statements),
            *inline,
        ]
        last_steps: list[_Step] = [
            partial(self._minimize, MinimizeStructure),
            lambda: self._repeat(self._observe().literal_values),
            partial(self._repeat, edits.smaller_numbers),
            self._drop_files,
        ]
        while self._helps(steps) or self._helps(last_steps):
            pass

    def _helps(self, steps: list[_Step]) -> bool:
        before = self.best
        for step in steps:
            step()
        return self.best != before

    def _observe(self) -> Observed:
        return Observed(self._tree, lambda code: self._run_observed(replace(self.best, code=code)))

    def _drop(self, statements: list[ast.stmt]) -> None:
        """Drops them at once, or else all but the few that are needed after all."""
        tree = self._tree

        def can_do_with(kept: tuple[ast.stmt, ...]) -> bool:
            edit: Edit = {one: [] for one in statements if one not in kept}
            return self._offer(without_leftovers(edited(tree, edit), tree), must_shorten=False)

        _keep_fewest(tuple(statements), can_do_with)

    def _drop_files(self) -> None:
        self.best = with_fewer("files", self.best, self._has_bug)

    def _minimize(self, minimizer: type[MinimizeStructure]) -> None:
        def check(tree: ast.Module) -> bool:
            is_unchanged = _code_of(tree) == self.best.code
            return is_unchanged or self._offer(tree, minimizer is not MinimizeStructure)

        minimizer(self._tree, check, lambda *_: None)

    def _repeat(
        self, propose: Callable[[ast.Module], Iterator[Edit]], must_shorten: bool = False
    ) -> None:
        """Each accepted edit gives a new tree, for which only the untried edits are offered."""
        tried = set()

        def is_accepted(edit: Edit) -> bool:
            key = repr([_as_text(part) for pair in edit.items() for part in pair])
            if key in tried:
                return False
            if self._offer_edit(edit, must_shorten):
                return True
            tried.add(key)
            return False

        while any(map(is_accepted, propose(self._tree))):
            pass

    def _offer_edit(self, edit: Edit, must_shorten: bool = False) -> bool:
        return self._offer(without_leftovers(edited(self._tree, edit), self._tree), must_shorten)

    def _offer(self, tree: ast.Module, must_shorten: bool) -> bool:
        """Runs a candidate only if it is smaller, and nothing in its text rules it out."""
        if must_shorten and len(statements_in(tree)) >= len(statements_in(self._tree)):
            return False
        code = _code_of(tree)
        if not code or (change := _change(self.best.code, code)) in self._rejected:
            return False
        tree, candidate = ast.parse(code), replace(self.best, code=code)
        if size_of(tree) >= size_of(self._tree) or _loses_a_setting(self.best.code, code):
            return False
        if plain_mistakes(tree) - self._mistakes:
            return False
        if not self._has_bug(candidate):
            self._rejected.add(change)
            return False
        self.best, self._tree = candidate, tree
        return True


def _code_of(tree: ast.Module) -> str:
    """Empty if it is no valid Python. A damaged tree can make `ast.unparse` raise anything."""
    with suppress(Exception), warnings.catch_warnings(action="ignore"):
        code = ast.unparse(ast.parse(ast.unparse(tree)))
        compile(code, "candidate", "exec", dont_inherit=True)
        return code
    return ""


def _change(before: str, after: str) -> object:
    """Names an edit by its lines, and by how often the script uses the words that it removes.

    Each round offers most of the last one's edits again, which are worth a check only if one of
    those has changed.
    """
    old, new = Counter(before.split("\n")), Counter(after.split("\n"))
    removed, added = tuple(old - new), tuple(new - old)
    if not removed or any(old[line] > 1 for line in removed if line):
        return after
    words = set(_WORD.findall(" ".join(removed))) - {"torch", "self"}
    return removed, added, *sorted(word for word in _WORD.findall(before) if word in words)


def _loses_a_setting(before: str, after: str) -> bool:
    """Whether the edit drops a seed or a `backend=` that the remaining code still needs."""
    settings = {"seed(": "rand", "backend=": "compile"}
    return any(one in before and one not in after and use in after for one, use in settings.items())


def _as_text(part: ast.AST | list[ast.stmt]) -> object:
    return [*map(_as_text, part)] if isinstance(part, list) else ast.dump(part)


def with_fewer(field: str, best: Candidate, has_bug: Callable[[Candidate], bool]) -> Candidate:
    """Drops those of a candidate's files, dependencies or variables that it can do without."""

    def with_only(kept: Any) -> Candidate:
        return replace(best, **{field: kept})

    return with_only(_keep_fewest(getattr(best, field), lambda kept: has_bug(with_only(kept))))


def _keep_fewest(items: tuple[T, ...], will_do: Callable[[tuple[T, ...]], bool]) -> tuple[T, ...]:
    """Tries without all of them, and then without each half of a group that is needed."""
    groups = [items] if items else []
    for group in groups:
        if will_do(rest := tuple(one for one in items if one not in group)):
            items = rest
        elif half := len(group) // 2:
            groups += [group[:half], group[half:]]
    return items

"""Picks the repro from among a report's code, and completes it where that is certain."""

import ast
import re
import textwrap
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from pyflakes.checker import Checker
from pyflakes.messages import UndefinedName

from repromatrix.cases.checks import result_prints
from repromatrix.cases.guess import first_line_of, parse_code, runs_tests, with_test_runner
from repromatrix.cases.syntax import mentions, prints_in
from repromatrix.intake.pieces import Piece
from repromatrix.intake.symptom import symptom_in
from repromatrix.model.errors import InputError

_MODULES = """copy dataclasses functools itertools math operator os random sys time unittest
    torch einops einx numpy pytest triton"""
_TYPES = ("Any", "Callable", "Dict", "List", "Optional", "Tuple", "Union")
_USUAL_IMPORTS = {
    **{name: f"import {name}" for name in _MODULES.split()},
    **{name: f"from einops import {name}" for name in ("rearrange", "repeat")},
    **{name: f"from typing import {name}" for name in _TYPES},
    "nn": "from torch import nn",
    "Tensor": "from torch import Tensor",
    "F": "import torch.nn.functional as F",
    "np": "import numpy as np",
    "tl": "import triton.language as tl",
    "display": "from builtins import print as display",
    "dist": "import torch.distributed as dist",
    "dataclass": "from dataclasses import dataclass",
    "TestCase": "from torch.testing._internal.common_utils import TestCase",
}
_CUE = re.compile(
    r"(?i)repro|minimal|minified|\bfail|\bcrash|\braises|\bthrows|not work|n't work"
    r"|(?P<works>work-?around|\b(works|working|fix(es|ed)?|instead|is fine|passes)\b"
    r"|no (error|issue)|generated|output code)"
)
_MAX_BLOCKS = 50


class _Rank(NamedTuple):
    """How likely a block is to be the repro. Earlier fields weigh more."""

    is_meant_to_fail: bool
    runs_something: bool
    uses_torch: bool
    is_whole: bool
    is_last_of_its_chain: bool
    earliness: int

    @property
    def is_convincing(self) -> bool:
        return self.is_meant_to_fail and self.runs_something and self.uses_torch and self.is_whole


@dataclass(frozen=True)
class Repro:
    code: str
    # Its last block's place among the pieces.
    place: int
    undefined: list[str]
    # The imports and calls that it lacked.
    added_lines: list[str]
    blocks_left_out: int
    may_be_cut: bool


def choose_repro(pieces: list[Piece], name: str) -> Repro:
    blocks = [n for n, piece in enumerate(pieces) if piece.is_code]
    # A pasted page repeats itself.
    first_of_each = {pieces[n].text.strip(): n for n in reversed(blocks)}
    places = sorted(first_of_each.values())[:_MAX_BLOCKS]
    scripts = {place: _joined(pieces, places[: n + 1], name) for n, place in enumerate(places)}
    ranks = {place: _rank(pieces, place, code, name) for place, code in scripts.items()}
    best = max(places, key=ranks.__getitem__, default=None)
    flaws = [piece.flaw for piece in pieces if piece.flaw and not _is_said_to_work(piece)]
    # A snippet elsewhere is no substitute for a repro with a typo in it.
    if flaws and (best is None or not ranks[best].is_convincing):
        raise InputError(f"{name}: {flaws[0]}. Save the text, fix that, and add the file.")
    if best is None:
        raise InputError(f"{name}: there is no Python code in it. Ask its reporter for a script.")

    code = _as_test_class(scripts[best], name)
    missing = _undefined(code, name)
    added = [line for known, line in _USUAL_IMPORTS.items() if known in missing]
    if added:
        head = re.match(r"(?:#.*\n|\n|from __future__ .*\n)*", code)
        end = head.end() if head and re.search("__future__|# ///", head[0]) else 0
        code = code[:end] + "\n".join(added) + "\n\n" + code[end:]
    code = with_test_runner(code, parse_code(code, name))
    calls = [f"{function}()" for function in _left_to_call(parse_code(code, name))]
    code = "\n".join([f"{code.rstrip()}\n\n", *calls]) if calls else code
    blocks_left_out = sum(pieces[place].text not in scripts[best] for place in places)
    undefined = sorted(missing - _USUAL_IMPORTS.keys())
    return Repro(code, best, undefined, added + calls, blocks_left_out, pieces[best].may_be_cut)


def _left_to_call(tree: ast.Module) -> list[str]:
    """The functions that hold the repro, in a script that only defines them and sets things up."""
    own = [one for one in tree.body if isinstance(one, ast.FunctionDef | ast.ClassDef)]
    rest = ast.Module([one for one in tree.body if one not in own], [])
    if mentions(rest, {one.name for one in own}) or result_prints(rest) or runs_tests(tree):
        return []
    return [
        one.name
        for one in own
        if isinstance(one, ast.FunctionDef)
        and not (mentions(tree, {one.name}) or one.decorator_list)
        and len(one.args.args) == len(one.args.defaults)
        # One that only returns something may be a helper, whose caller was left out.
        and (not isinstance(one.body[-1], ast.Return) or any(prints_in([one])))
    ]


# Every pair of a report's blocks is compared, so each is asked about many times.
@lru_cache(maxsize=256)
def _undefined(code: str, name: str) -> frozenset[str]:
    messages = Checker(parse_code(code, name)).messages
    return frozenset(one.message_args[0] for one in messages if isinstance(one, UndefinedName))


def _joined(pieces: list[Piece], places: list[int], name: str) -> str:
    """Returns the last block, preceded by the earlier ones that it continues."""
    code = pieces[places[-1]].text
    for earlier in (pieces[place].text for place in reversed(places[:-1])):
        wanted = _undefined(code, name) - _USUAL_IMPORTS.keys() - _undefined(earlier, name)
        is_needed = not wanted.isdisjoint(re.findall(r"\w+", earlier))
        if is_needed and "__future__" not in code:
            code = f"{earlier.rstrip()}\n\n{code}"
    return code


def _is_said_to_work(piece: Piece) -> bool:
    """Whether the last cue before it says that it works, as in "That fails. This works:"."""
    return any(cue["works"] for cue in list(_CUE.finditer(piece.label))[-1:])


def _rank(pieces: list[Piece], place: int, code: str, name: str) -> _Rank:
    tree = parse_code(code, name)
    definitions = ast.Import | ast.ImportFrom | ast.FunctionDef | ast.ClassDef
    statements = [node for node in tree.body if not isinstance(node, definitions)]
    calls = any(isinstance(inner, ast.Call) for node in statements for inner in ast.walk(node))
    is_whole = not _undefined(code, name) - _USUAL_IMPORTS.keys()
    following = next((n for n in range(place + 1, len(pieces)) if pieces[n].is_code), len(pieces))
    # A block that only sets things up comes before the one that uses them.
    is_continued = following < len(pieces) and code in _joined(pieces, [place, following], name)
    shows_error = any(symptom_in(piece.text) for piece in pieces[place + 1 : following])
    return _Rank(
        not _is_said_to_work(pieces[place]),
        calls or bool(re.search(r"(?m)^\s*def test", code)),
        bool(re.search(r"torch|einops|einx|triton", code)),
        is_whole,
        shows_error or not is_continued or _is_said_to_work(pieces[following]),
        -place,
    )


def _as_test_class(code: str, name: str) -> str:
    """A method lifted out of a test suite gets a class again."""
    body = parse_code(code, name).body
    method = body[-1] if body else None
    if not (isinstance(method, ast.FunctionDef) and re.match(r"self\b", ast.unparse(method.args))):
        return code
    if not method.name.startswith("test"):
        return code
    lines = code.split("\n")
    start = first_line_of(method) - 1
    indented = textwrap.indent("\n".join(lines[start:]), "    ")
    return "\n".join([*lines[:start], "class TestRepro(TestCase):", indented])

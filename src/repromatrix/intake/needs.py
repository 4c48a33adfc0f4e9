"""Works out from a draft's code what it still needs from a person."""

import ast
import re
from collections.abc import Iterator

from repromatrix.cases.checks import LEFT_OUT
from repromatrix.cases.guess import needed_packages, never_called, runs_tests
from repromatrix.cases.syntax import walk
from repromatrix.intake.costs import endless_loops
from repromatrix.intake.outline import Outline, catches_bugs
from repromatrix.intake.repro import Repro
from repromatrix.model.case import Case, package_name
from repromatrix.model.symptom import DiffersFromEager, Hangs, PrintsWrongOutput
from repromatrix.model.text import listing

_READS_DATA = re.compile(
    r"\b(?:torch|np|numpy|pickle|json)\.load\(|\bread_(?:csv|parquet)\(|\bImage\.open\("
    r"|(?<![\w.])open\([^,)]*(?:\)|, ?.rb?.\))"
)
_DOWNLOADS = re.compile(
    r"(?<!Embedding\.)(?<!EmbeddingBag\.)from_pretrained|torch\.hub|load_dataset|download ?= ?True"
    r"|pretrained ?= ?True|urlopen|requests\.get"
)
_WANTS_INPUT = re.compile(
    r"sys\.argv\[\d\]|(?<![\w.])input\(|required ?= ?True|add_argument\(\s*['\"]\w"
)


def gaps_in(case: Case, repro: Repro, tree: ast.Module) -> Iterator[str]:
    """Lists what may keep the draft from running as the reporter's script did."""
    if repro.undefined:
        yield f"it never defines or imports {listing(repro.undefined[:10])}: add that"
    declared = {package_name(text).replace("-", "_") for text in case.dependencies}
    if unknown := [
        one for one in needed_packages(tree, case.files)[1] if one.lower() not in declared
    ]:
        yield f"it imports {listing(unknown)}: add the package to `dependencies`"
    if repro.may_be_cut:
        yield "its end is unclear, since it has no fence: check that no line is missing"


def needs_of(case: Case, code: str) -> Iterator[str]:
    outline = Outline(code, case.id, case.files)
    tree = outline.tree
    if name := never_called(tree):
        yield f"nothing calls `{name}`: call it"
    if LEFT_OUT in code:
        yield "a line of IPython was left out, so it cannot pass: put its code in place of the mark"
    reads_output = any(
        one.keys.keys() - {"exception", "message", "pattern"} for one in case.symptoms
    )
    # A `try` in a model's method is a part of what gets compiled.
    in_classes = set(walk(node for node in tree.body if isinstance(node, ast.ClassDef)))
    handlers = (one for one in outline.handlers if runs_tests(tree) or one not in in_classes)
    if any(catches_bugs(one) and not _raises_again(one) for one in handlers) and not reads_output:
        yield "it swallows its exception: let the error rise"
    if not case.symptoms and case.todo:
        yield case.todo
    elif not case.symptoms and outline.prints_results and not outline.checks:
        yield "it only prints: assert the right result, or give `wrong-output` and `right-output`"
    elif not case.symptoms:
        yield "it has no symptom: `repromatrix try` shows how it fails, and the line to add"
    for symptom in case.symptoms:
        quotes = None if symptom.find(DiffersFromEager) else symptom.find(PrintsWrongOutput)
        if quotes and not quotes.right_output:
            yield "no right output is quoted, so it can never pass: give `right-output`"
    if _READS_DATA.search(code) and not re.search(r"\.save\(|\.dump\(", code) and not case.files:
        yield "it loads a data file: make the data in the script, or add the folder that has both"
    if _DOWNLOADS.search(code):
        yield "it downloads something: make it in the script, or set `network = true`"
    if _WANTS_INPUT.search(code):
        yield "it wants arguments or input: give them defaults"
    if endless_loops(tree) and not any(one.find(Hangs) for one in case.symptoms):
        yield "it loops for ever, so it could never pass: bound the loop"


def _raises_again(handler: ast.ExceptHandler) -> bool:
    """Whether the handler accepts one error as a right answer, and lets the others rise."""
    return any(isinstance(node, ast.Raise) and not node.exc for node in walk(handler.body))

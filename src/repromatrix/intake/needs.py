"""What a draft still needs from a person, told from its code."""

import ast
import re
import unittest
from collections.abc import Iterator

from repromatrix.cases.guess import imported_packages
from repromatrix.cases.handlers import swallowing_handlers
from repromatrix.intake.repro import Repro
from repromatrix.model.case import Case, package_name
from repromatrix.model.text import listing

_CHECKS = re.compile(r"assert|\braise\b|\bexit\([^0)]|error_on_recompile|fullgraph ?= ?True")
_READS_DATA = re.compile(
    r"\b(?:torch|np|numpy|pickle|json)\.load\(|\bread_(?:csv|parquet)\(|\bImage\.open\("
    r"|(?<![\w.])open\([^,)]*(?:\)|, ?.rb?.\))"
)
_DOWNLOADS = re.compile(
    r"from_pretrained|torch\.hub|load_dataset|download ?= ?True"
    r"|pretrained ?= ?True|urlopen|requests\.get"
)
_WANTS_INPUT = re.compile(
    r"sys\.argv\[\d\]|(?<![\w.])input\(|required ?= ?True|add_argument\(\s*['\"]\w|\bLOCAL_RANK\b"
)


def gaps_in(case: Case, repro: Repro, tree: ast.Module) -> Iterator[str]:
    """What may keep it from running as the reporter's did."""
    if repro.undefined:
        yield f"it never defines or imports {listing(repro.undefined[:10])}: add that"
    declared = {package_name(text).replace("-", "_") for text in case.dependencies}
    if unknown := [one for one in imported_packages(tree)[1] if one.lower() not in declared]:
        yield f"it imports {listing(unknown)}: add the package to `dependencies`"
    if repro.may_be_cut:
        yield "its end is unclear, since it has no fence: check that no line is missing"


def needs_of(case: Case, code: str, tree: ast.Module, report: str) -> Iterator[str]:
    if case.traits.never_called:
        yield f"nothing calls `{case.traits.never_called}`: call it"
    if _is_inverted(tree):
        yield "it exits 0 with the bug and 1 without: turn that round"
    elif any(map(_hides_an_error, swallowing_handlers(tree))):
        yield "it swallows its exception: let the error rise"
    if not case.symptoms:
        if "TORCH_LOGS" in report and re.search(r"(?i)recompil|graph.break", report):
            yield (
                "the bug may show only in TORCH_LOGS: make it an error, with fullgraph=True or "
                "torch._dynamo.config.error_on_recompile"
            )
        elif "print(" in code and not _CHECKS.search(code):
            yield "it only prints: assert the right result, or add `symptom = { output = ... }`"
        yield "it has no symptom: `repromatrix try` shows how it fails, and the line to add"
    if _READS_DATA.search(code) and not re.search(r"\.save\(|\.dump\(", code):
        yield "it loads a data file: make the data in the script"
    if _DOWNLOADS.search(code):
        yield "it downloads something: make it in the script, or set `network = true`"
    if _WANTS_INPUT.search(code):
        yield "it wants arguments, input or a launcher: give them defaults"
    if any(map(_loops_for_ever, ast.walk(tree))) and not any(one.hang for one in case.symptoms):
        yield "it loops for ever, so it could never pass: bound the loop"
    if helpers := _foreign_helpers(tree):
        yield f"its test uses {listing(helpers)} of the suite that it came from: replace that"


def _hides_an_error(handler: ast.ExceptHandler) -> bool:
    text = ast.unparse(handler)
    return not re.match(r"except \(?(Import|ModuleNotFound)Error", text) and "raise" not in text


def _is_inverted(tree: ast.Module) -> bool:
    def exits(node: ast.AST, codes: str) -> bool:
        return bool(re.search(rf"\bexit\({codes}\)", ast.unparse(node)))

    branches = [
        ast.Module(body, [])
        for node in ast.walk(tree)
        if isinstance(node, ast.If | ast.ExceptHandler)
        for body in (node.body, getattr(node, "orelse", []))
    ]
    on_error = [node for node in ast.walk(tree) if isinstance(node, ast.ExceptHandler)]
    claims = re.compile(
        r"(?i)(?<!not )(?<!no )\b(bug|reproduced|mismatch)\b(?! (not|is not|fixed))"
    )
    on_bug = [branch for branch in branches if claims.search(ast.unparse(branch))]
    return exits(tree, "1") and any(
        exits(n, "0") and not exits(n, "1") for n in (*on_error, *on_bug)
    )


def _loops_for_ever(node: ast.AST) -> bool:
    leaves = ast.Break | ast.Return | ast.Yield
    is_endless = isinstance(node, ast.While) and getattr(node.test, "value", None) in (True, 1)
    return is_endless and not any(isinstance(inner, leaves) for inner in ast.walk(node))


def _foreign_helpers(tree: ast.Module) -> list[str]:
    helpers = set()
    for owner in (n for n in tree.body if isinstance(n, ast.ClassDef) and n.name == "TestRepro"):
        for method in (node for node in owner.body if isinstance(node, ast.FunctionDef)):
            helpers |= {f"`{parameter.arg}`" for parameter in method.args.args[1:]}
            text = ast.unparse(method)
            used = set(re.findall(r"self\.(\w+)", text.partition("class ")[0]))
            helpers |= {f"`self.{name}`" for name in used if not hasattr(unittest.TestCase, name)}
    return sorted(helpers)

"""Reads from a script's text how it is best run, and what the probe has to watch in it."""

import ast
import re
from collections.abc import Iterator

from repromatrix.cases import checks
from repromatrix.cases.files import helpers_in
from repromatrix.cases.syntax import (
    is_compiler,
    is_exit,
    mentions,
    names_used,
    parsed,
    prints_in,
    walk,
)
from repromatrix.model.case import Case, Hints
from repromatrix.model.observations import Watch
from repromatrix.model.symptom import DiffersFromEager, Warns

_TOOLCHAIN = re.compile(
    r"(?i)vec_?isa|simdlen|cpu_capability|precompile|\bcxx\b|cpp_builder|codecache|torchinductor_"
)
# With these, the script may leave an error unread or stop waiting for its work.
_HANDS_WORK_OVER = re.compile(r"^asyncio\.|(PoolExecutor|Pool|Thread|(?<!psutil\.)Process)$")
_DISTRIBUTED = re.compile(r"init_process_group|init_device_mesh|init_rpc|MASTER_PORT|TCPStore")


def hints_for(case: Case) -> Hints:
    """Reads the hints from the script and from the helper modules that it imports."""
    sources = [case.source, *(text for _, text in helpers_in(case.files, case.source))]
    text = "\n".join(sources)
    # A cell's Python may be newer than ours, and accept what ours cannot parse.
    trees = list(filter(None, map(parsed, sources)))
    names = {name for tree in trees for name in names_used(tree)}
    compiles = any(map(is_compiler, names)) or (not trees and "torch.compile" in text)
    backends = [n.value for n in walk(trees) if isinstance(n, ast.keyword) and n.arg == "backend"]
    names_others = backends and all(getattr(one, "value", "") != "inductor" for one in backends)
    return Hints(
        compiles=compiles,
        uses_inductor=compiles and not names_others,
        inspects_toolchain=bool(_TOOLCHAIN.search(text)),
        distributed=bool(_DISTRIBUTED.search(text)),
        builds_extension=any("cpp_extension" in name.split(".") for name in names),
        watches=frozenset(_watches(case, trees, names, compiles)),
    )


def _watches(
    case: Case, trees: list[ast.Module], names: set[str], compiles: bool
) -> Iterator[Watch]:
    is_compared = any(symptom.find(DiffersFromEager) for symptom in case.symptoms)
    if is_compared:
        yield "values"
    elif compiles and case.compiles is None:
        yield "compile"
    if any(symptom.find(Warns) for symptom in case.symptoms):
        yield "warnings"
    only_prints = not (case.symptoms or case.workaround_for) and any(prints_in(trees))
    is_reversed = any(symptom.means_exit_zero for symptom in case.symptoms)
    needs_lines = is_compared or only_prints or is_reversed or case.device == "cuda"
    may_hide_errors = checks.LEFT_OUT in case.source or any(map(_HANDS_WORK_OVER.search, names))
    if needs_lines or may_hide_errors or any(map(_may_skip_its_work, trees)):
        yield "lines"


def _may_skip_its_work(tree: ast.Module) -> bool:
    """Watching the lines makes Python a third slower, so it is spared where it can show nothing.

    That is so for a script that cannot catch an error, end cleanly before its checks, or take
    the CPU in place of MPS or XPU.
    """
    catches_or_exits = any(
        isinstance(node, ast.ExceptHandler) or checks.swallowing_returns(node) or is_exit(node)
        for node in ast.walk(tree)
    )
    if catches_or_exits or mentions(tree, {"suppress", "SystemExit", "mps", "xpu"}):
        return True
    found = checks.checks_in(tree)
    is_sure_to_check = not found or any(one in found for one in _unconditional(tree.body))
    has_guard = checks.set_up_tests(tree) or checks.loops_over_set_up(tree)
    return bool(checks.entry_points(tree) or has_guard or not is_sure_to_check)


def _unconditional(block: list[ast.stmt]) -> Iterator[ast.stmt]:
    for statement in block:
        yield statement
        if isinstance(statement, ast.With | ast.For):
            yield from _unconditional(statement.body)

"""Reads what a script's code gives away, without running it."""

import ast
import re
import warnings
from collections.abc import Sequence
from dataclasses import replace

from repromatrix.cases import checks
from repromatrix.cases.exits import Zero, meaning_of_zero
from repromatrix.cases.handlers import (
    is_bare_message,
    phrases_on_giving_up,
    printed_phrases,
    returned_errors,
)
from repromatrix.model.case import Traits

_TEST_RUNNERS = re.compile(r"(unittest|pytest|absltest)\.main$|(^|\.)run_tests$|TextTestRunner$")
_COMPILERS = re.compile(r"^torch\.compile(r\.compile)?$|^torch\._dynamo\.(optimize|explain|export)")
_NOT_MODULES = ("re.", "regex.", "torch.", "triton.", "jax.", "py_compile.")
_TOOLCHAIN = re.compile(
    r"(?i)vec_?isa|simdlen|cpu_capability|precompile|\bcxx\b|cpp_builder|codecache|torchinductor_"
)
_INSPECTS_COMPILER = re.compile(
    r"\bcounters\b|CompileCounter|RecordGraphs|\.explain$|is_(dynamo_)?compiling|run_and_get_"
    r"|compile_times|_dynamo\.export|register_backend|\.metrics\b|profiler|comptime"
    r"|memory_(allocated|reserved|stats|summary|info)"
    r"|tracemalloc|psutil|getrusage|getrefcount|_debug_get_cache|custom_p\w+_pass|get_objects"
)
_LOW_PRECISION = re.compile(
    r"float16|float8|\bhalf\b|autocast|tf32|matmul_precision|\b[bf][fp]16\b"
)
_DISTRIBUTED = re.compile(r"init_process_group|init_device_mesh|init_rpc|MASTER_PORT|TCPStore")


def read_traits(source: str, helpers: Sequence[str] = ()) -> Traits:
    """What the script's helper modules do, it does too."""
    own = _read(source)
    if not helpers:
        return own
    whole = _read("\n".join([*helpers, source]))
    return replace(whole, never_called=own.never_called) if whole.parses else own


def _read(source: str) -> Traits:
    distributed = bool(_DISTRIBUTED.search(source))
    try:
        with warnings.catch_warnings(action="ignore"):
            return _traits_of(ast.parse(source), source, distributed)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        # A cell's Python may be newer than ours, and accept it.
        return Traits(parses=False, compiles="torch.compile" in source, distributed=distributed)


def _traits_of(tree: ast.Module, source: str, distributed: bool) -> Traits:
    nodes = list(ast.walk(tree))
    names = _names_used(nodes)
    runs_tests = any(_TEST_RUNNERS.search(name) for name in names)
    on_error, otherwise = printed_phrases(tree)
    compiles = any(_is_compiler(name) for name in names)
    returned = returned_errors(tree)
    remarks = "\n".join([ast.get_docstring(tree) or "", *re.findall("#.*", source)])
    # With a tolerance of its own, a script has said what it does not count as rounding.
    default_tolerance = () if "atol" in source else ("allclose", "isclose")
    return Traits(
        compiles=compiles,
        runs_tests=runs_tests,
        never_called="" if runs_tests else _never_called(tree, names),
        hides_graph_breaks=_hides_graph_breaks(nodes, names),
        distributed=distributed,
        imports_numpy=any(name.partition(".")[0] == "numpy" for name in names),
        uses_inductor=compiles and not _names_only_other_backends(nodes),
        builds_extension=any("cpp_extension" in name.split(".") for name in names),
        inspects_toolchain=bool(_TOOLCHAIN.search(source)),
        prints_on_error=on_error,
        prints_otherwise=otherwise,
        prints_on_giving_up=phrases_on_giving_up(tree),
        returns_errors=bool(returned),
        returns_bare_messages=bool(returned) and all(map(is_bare_message, returned)),
        prints_results=checks.prints_results(tree),
        checks=runs_tests or checks.has_checks(tree),
        exits_zero_with_bug=meaning_of_zero(tree, remarks) is not Zero.NO_BUG,
        prints_too_early=checks.prints_too_early(tree),
        last_step=checks.last_step(tree, source),
        lacks_code=checks.LEFT_OUT in source,
        gpu_guards=tuple(checks.gpu_guards(tree, source)),
        inspects_compiler=any(_INSPECTS_COMPILER.search(name) for name in names),
        uses_low_precision=bool(_LOW_PRECISION.search(source)),
        prints_if_equal=checks.phrases_that_depend_on(tree, "equal", "array_equal", "all"),
        prints_if_close=checks.phrases_that_depend_on(tree, *default_tolerance),
    )


def _names_used(nodes: list[ast.AST]) -> set[str]:
    """Each dotted name that the code reads, with import aliases spelled out."""
    aliases: dict[str, str] = {}
    starred: set[str] = set()
    for node in nodes:
        if isinstance(node, ast.Import):
            aliases |= {alias.asname: alias.name for alias in node.names if alias.asname}
        elif isinstance(node, ast.ImportFrom):
            aliases |= {a.asname or a.name: f"{node.module}.{a.name}" for a in node.names}
            starred |= {f"{node.module}.*" for alias in node.names if alias.name == "*"}

    def spell(node: ast.AST) -> str:
        attributes: list[str] = []
        while isinstance(node, ast.Attribute):
            attributes.insert(0, node.attr)
            node = node.value
        root = aliases.get(node.id, node.id) if isinstance(node, ast.Name) else "?"
        return ".".join([root, *attributes])

    return starred | {spell(node) for node in nodes if isinstance(node, ast.Attribute | ast.Name)}


def _is_compiler(name: str) -> bool:
    is_module_method = name.endswith(".compile") and not name.startswith(_NOT_MODULES)
    return is_module_method or bool(_COMPILERS.search(name))


def _names_only_other_backends(nodes: list[ast.AST]) -> bool:
    backends = [n.value for n in nodes if isinstance(n, ast.keyword) and n.arg == "backend"]
    return bool(backends) and all(getattr(one, "value", "") != "inductor" for one in backends)


def _never_called(tree: ast.Module, names: set[str]) -> str:
    """A test that nothing runs, or the function of a script that only defines things."""
    if {"globals", "locals", "vars"} & names:
        return ""
    functions = [n for n in tree.body if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef)]
    tests = [function.name for function in functions if re.match(r"test(_|$)", function.name)]
    tests += [
        node.name
        for node in tree.body
        if isinstance(node, ast.ClassDef)
        and (node.name.startswith("Test") or any("TestCase" in ast.unparse(b) for b in node.bases))
        and any(isinstance(m, ast.FunctionDef) and m.name.startswith("test") for m in node.body)
    ]
    if tests and names.isdisjoint(tests):
        return tests[0]
    for function in functions:
        if function.name == "main" and "main" not in names and not function.decorator_list:
            return "main"
    definitions = ast.Import | ast.ImportFrom | ast.FunctionDef | ast.AsyncFunctionDef
    only_defines = all(
        isinstance(node, definitions)
        or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))
        for node in tree.body
    )
    # A decorator runs at definition, and may be the whole repro.
    if functions and only_defines and not any(f.decorator_list for f in functions):
        return functions[-1].name
    return ""


def _hides_graph_breaks(nodes: list[ast.AST], names: set[str]) -> bool:
    """With fullgraph=True a graph break is an error, which this script could swallow."""
    forbids_breaks = any(
        isinstance(node, ast.keyword)
        and node.arg in ("fullgraph", "nopython")
        and isinstance(node.value, ast.Constant)
        and node.value.value is True
        for node in nodes
    )
    catches = "contextlib.suppress" in names or any(isinstance(n, ast.ExceptHandler) for n in nodes)
    return forbids_breaks and catches

"""Reads what a script's code gives away, without running it."""

import ast
import re
import warnings

from repromatrix.cases.handlers import printed_phrases
from repromatrix.model.case import Traits

_TEST_RUNNERS = re.compile(r"(unittest|pytest|absltest)\.main$|(^|\.)run_tests$|TextTestRunner$")
_COMPILERS = re.compile(r"^torch\.compile(r\.compile)?$|^torch\._dynamo\.(optimize|explain|export)")
_NOT_MODULES = ("re.", "regex.", "torch.", "triton.", "jax.", "py_compile.")
_TOOLCHAIN = re.compile(
    r"(?i)vec_?isa|simdlen|cpu_capability|precompile|\bcxx\b|cpp_builder|codecache|torchinductor_"
)
_DISTRIBUTED = re.compile(r"init_process_group|init_device_mesh|init_rpc|MASTER_PORT|TCPStore")


def read_traits(source: str) -> Traits:
    distributed = bool(_DISTRIBUTED.search(source))
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        # A cell's Python may be newer than ours, and accept it.
        return Traits(parses=False, compiles="torch.compile" in source, distributed=distributed)

    nodes = list(ast.walk(tree))
    names = _names_used(nodes)
    runs_tests = any(_TEST_RUNNERS.search(name) for name in names)
    on_error, otherwise = printed_phrases(tree)
    compiles = any(_is_compiler(name) for name in names)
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

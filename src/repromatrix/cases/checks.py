"""Finds the parts of a script that its outcome turns on: its checks, guards, prints and tests."""

import ast
import re
from collections.abc import Collection, Iterator

from repromatrix.cases.syntax import (
    callee,
    exit_status,
    is_exit,
    mentions,
    names_set_from,
    parts_of,
    prints_in,
    walk,
)

# Marks where a draft left out an IPython magic, which may have held the failing call.
LEFT_OUT = "# Left out: "

Test = ast.If | ast.Assert
Function = ast.FunctionDef | ast.AsyncFunctionDef

_ASKS_FOR_GPU = ("is_available", "device_count", "has_triton", "HAS_GPU", "HAS_CUDA", "TEST_CUDA")
# What is installed: versions, names that a release may lack, programs and the system.
_ABOUT_INSTALL = re.compile(
    r"__version__|version_info|(Version|parse)\('\d|find_spec|hasattr\(torch\b[\w.]*,"
    r"|getattr\(torch\b[\w.]*, [^,]+, None\)|shutil\.which|\bplatform\.\w+\(|os\.name|cpu_count\("
    r"|get_cpu_capability\(|_supported\(\)"
)
_ABOUT_LAUNCH = re.compile(
    r"(?i)world_size|sys\.(argv|platform)|os\.(environ|getenv)|\b(exists|is_?file|is_?dir)\("
)
_LISTS_SET_UP = {"glob", "rglob", "iglob", "listdir", "scandir", "iterdir", "device_count"}
# Scripts call these to report, to prepare and to tidy up, whether or not they do their work.
_INCIDENTAL = re.compile(
    r"print(_exc)?|format|join|str|repr|len|flush|debug|getLogger|time|perf_counter|manual_seed"
    r"|(is|has|get_device)_\w+|device(_count)?|synchronize|empty_cache|destroy_process_group"
)
_MAINS = ("main", "repro", "reproduce")
_CHECKERS = re.compile(r"_?assert|raises$|gradcheck|gradgradcheck|opcheck")
_DEFINITION = Function | ast.ClassDef


class _PlainIfs(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.stmt:
        if not (isinstance(node.value, ast.BoolOp) and is_exit(node.value.values[-1])):
            return node
        operator, (*tests, action) = node.value.op, node.value.values
        test = ast.BoolOp(operator, tests) if len(tests) > 1 else tests[0]
        test = ast.UnaryOp(ast.Not(), test) if isinstance(operator, ast.Or) else test
        statement = ast.If(test, [ast.copy_location(ast.Expr(action), action)], [])
        return ast.fix_missing_locations(ast.copy_location(statement, node))


def with_plain_ifs(tree: ast.Module) -> ast.Module:
    """Rewrites `ready or sys.exit()` in place, as the `if` statement that it stands for."""
    _PlainIfs().visit(tree)
    return tree


def own_parts(statement: ast.stmt) -> Iterator[ast.AST]:
    """The nodes of a statement, without those of the blocks under it."""
    blocks = ast.stmt | ast.ExceptHandler | ast.match_case
    return walk(one for one in ast.iter_child_nodes(statement) if not isinstance(one, blocks))


def statements_in(roots: list[ast.stmt]) -> list[ast.stmt]:
    return [node for node in walk(roots) if isinstance(node, ast.stmt)]


def does_work(statement: ast.stmt, ignored: Collection[str] = ()) -> bool:
    """Whether it asserts, or calls a function other than the ignored ones, prints and exits."""
    if isinstance(statement, ast.Raise | _DEFINITION):
        return False
    prints = set(prints_in([statement]))
    calls = (n for n in own_parts(statement) if isinstance(n, ast.Call) and n not in prints)
    names = {callee(call) for call in calls if not is_exit(call)}.difference(ignored)
    return isinstance(statement, ast.Assert) or not all(map(_INCIDENTAL.fullmatch, names))


def holds_work(block: list[ast.stmt]) -> bool:
    return any(map(does_work, statements_in(block)))


def exit_in(statement: ast.stmt) -> ast.Call | None:
    """The call in a statement such as `sys.exit(1)` or `raise SystemExit(1)`."""
    match statement:
        case ast.Raise(exc=ast.Name(id="SystemExit") as name):
            return ast.Call(name, [], [])
        case ast.Raise(exc=ast.Call() as call) | ast.Expr(value=ast.Call() as call):
            return call if is_exit(call) else None
    return None


def always_fails(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Assert):
        return isinstance(statement.test, ast.Constant) and not statement.test.value
    if call := exit_in(statement):
        return exit_status(call) != 0
    is_fail = isinstance(statement, ast.Expr) and callee(statement.value) == "fail"
    return is_fail or isinstance(statement, ast.Raise)


def swallowing_returns(node: ast.AST) -> list[ast.stmt]:
    """The `return` statements of an `__exit__` method or a `finally` block, which end an error."""
    is_exit_method = getattr(node, "name", "") in ("__exit__", "__aexit__")
    block = getattr(node, "body" if is_exit_method else "finalbody", [])
    return [one for one in statements_in(block) if isinstance(one, ast.Return)]


def asserts(statement: ast.stmt) -> bool:
    calls = map(callee, own_parts(statement))
    return isinstance(statement, ast.Assert) or any(map(_CHECKERS.match, calls))


def checks_in(tree: ast.Module) -> set[ast.stmt]:
    """The statements that decide whether the script fails on a wrong result."""
    # Tests of the set-up and of a model's arguments may stop a script, but check no result.
    functions = [node for node in ast.walk(tree) if isinstance(node, Function)]
    methods = [
        one for one in functions if one.name in ("__init__", "forward", "__torch_function__")
    ]
    guards = set_up_tests(tree)
    exits = [one for test in guards if isinstance(test, ast.If) for one in test.body if stops(one)]
    excluded = {*walk(methods), *guards, *exits}
    exiting = {
        one.name for one in functions if exit_in(one.body[-1]) and always_fails(one.body[-1])
    }

    def fails(statement: ast.stmt) -> bool:
        return always_fails(statement) or callee(getattr(statement, "value", statement)) in exiting

    def is_check(statement: ast.stmt) -> bool:
        if isinstance(statement, ast.If | ast.Try):
            caught = [one for handler in getattr(statement, "handlers", ()) for one in handler.body]
            # A handler runs only if there is an error, so a check in it is a check by its `try`.
            blocks = [*statement.body, *statement.orelse, *statements_in(caught)]
            if any(fails(one) and one not in excluded for one in blocks):
                return "__name__" not in ast.dump(getattr(statement, "test", ast.Pass()))
            return any(map(asserts, [statement, *statements_in(caught)]))
        exits = (node for node in own_parts(statement) if is_exit(node))
        return asserts(statement) or any(exit_status(call) != 0 for call in exits)

    return {one for one in statements_in(tree.body) if one not in excluded and is_check(one)}


def set_up_tests(tree: ast.Module) -> dict[Test, bool]:
    """The conditions about the machine or the versions, and whether each asks for a GPU."""
    gpu_names, set_up_names = set(_ASKS_FOR_GPU), set()
    for statement in sorted(statements_in(tree.body), key=lambda one: one.lineno):
        names = _names_given(statement)
        if names and mentions(statement, gpu_names) and not holds_work([statement]):
            gpu_names |= names
        elif names and looks_at_install(statement):
            set_up_names |= names
    # An assertion that something is absent is a check: a script has no need of a missing GPU.
    tests = (
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.If)
        or (isinstance(node, ast.Assert) and not _denies(node.test, gpu_names))
    )
    asks_for_gpu = {test: _is_about_gpu_alone(test.test, gpu_names) for test in tests}
    skipping = set(_skipping_tests(tree))
    return {
        test: asks
        for test, asks in asks_for_gpu.items()
        if asks
        or test in skipping
        or misspells_main(test)
        or _is_about_set_up(test.test, set_up_names)
    }


def loops_over_set_up(tree: ast.Module) -> list[ast.For]:
    """The loops that do some work for each file or GPU, of which a cell may have none."""
    loops = (node for node in ast.walk(tree) if isinstance(node, ast.For))
    return [one for one in loops if mentions(one.iter, _LISTS_SET_UP) and holds_work(one.body)]


def misspells_main(test: Test) -> bool:
    """Whether it is a test such as `__name__ == "main"`, which no script meets."""
    match test.test:
        case ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant(str(name))]):
            return name != "__main__" and name.strip("_*").lower() == "main"
    return False


def _skipping_tests(tree: ast.Module) -> Iterator[ast.If]:
    """Each `if` that exits with 0 before some work, where nothing later could fail the script."""
    for block in (node.body for node in ast.walk(tree) if isinstance(node, ast.Module | Function)):
        for test in (one for one in block if isinstance(one, ast.If)):
            if (call := exit_in(test.body[-1])) and exit_status(call) == 0:
                rest = statements_in(block[block.index(test) + 1 :])
                # A script that only goes on to print its bad result has judged that result.
                works = any(does_work(one) and not any(prints_in([one])) for one in rest)
                if works and not any(asserts(one) or always_fails(one) for one in rest):
                    yield test


def _denies(test: ast.expr, names: set[str]) -> bool:
    return isinstance(test, ast.UnaryOp) and mentions(test, names)


def _names_given(statement: ast.stmt) -> set[str]:
    """The names under which a later condition may ask for what this statement found out."""
    if isinstance(statement, Function):
        return {statement.name}
    setters = statements_in([statement]) if isinstance(statement, ast.Try) else [statement]
    targets = walk(t for one in setters if isinstance(one, ast.Assign) for t in one.targets)
    return {n.id for n in targets if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}


def looks_at_install(statement: ast.stmt) -> bool:
    match statement:
        case ast.Assign(value=value) | ast.If(value) | ast.FunctionDef(body=[ast.Return(value)]):
            return bool(value and _ABOUT_INSTALL.search(ast.unparse(value)))
        case ast.Try(body=[ast.Import() | ast.ImportFrom(), *rest]):
            return not holds_work(rest)
    return False


def _is_about_set_up(test: ast.expr, names: set[str]) -> bool:
    """Whether it tests the set-up, as `world_size == 2` does and `n == world_size` does not."""
    sides = [test.left, *test.comparators] if isinstance(test, ast.Compare) else [test]

    def is_set_up(side: ast.expr) -> bool:
        text = "" if isinstance(side, ast.BinOp) else ast.unparse(side)
        is_named = names.issuperset(_names_in(side)) and not re.search(r"\.|\w\([^)]", text)
        return bool(is_named or _ABOUT_INSTALL.search(text) or _ABOUT_LAUNCH.search(text))

    variable = list(filter(_names_in, sides))
    return bool(variable) and all(map(is_set_up, variable))


def _names_in(root: ast.expr) -> set[str]:
    return {node.id for node in ast.walk(root) if isinstance(node, ast.Name)}


def _is_about_gpu_alone(test: ast.expr, names: set[str]) -> bool:
    """Whether it asks for a GPU, which `f(torch.ones(1, device=device)) == 1` does not."""
    arguments = (a for n in ast.walk(test) if isinstance(n, ast.Call) for a in n.args + n.keywords)
    if not mentions(test, names) or any(arguments):
        return False
    return not re.search(r"\.device\b", ast.unparse(test))


def stops_without_gpu(tree: ast.Module) -> bool:
    for test in (test for test, asks_for_gpu in set_up_tests(tree).items() if asks_for_gpu):
        is_negated = re.search(r"\bnot\b|<|== (0|'cpu')|!= 'cuda'", ast.unparse(test.test))
        if isinstance(test, ast.Assert):
            if not is_negated:
                return True
        elif any(map(stops, test.body if is_negated else test.orelse)):
            return True
    return False


def stops(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Raise) or is_exit(getattr(statement, "value", statement))


def result_prints(tree: ast.Module) -> list[ast.Call]:
    """The prints that show more than fixed text and versions, or that a condition chooses."""
    branches = (
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.ExceptHandler)
        or (isinstance(node, ast.If) and not mentions(node.test, {"__name__"}))
    )
    chosen = set(prints_in(branches))

    def is_fixed(part: ast.expr) -> bool:
        return isinstance(part, ast.Constant) or mentions(part, {"__version__"})

    return [
        call
        for call in prints_in([tree])
        if call in chosen or not all(map(is_fixed, parts_of(call.args)))
    ]


def entry_points(tree: ast.Module) -> dict[str, list[Function]]:
    """What must be called for the script to do its work, by name: its tests, or else its `main`.

    In a script that only defines functions, that is the last one.
    """
    functions = [node for node in tree.body if isinstance(node, Function)]
    tests = {one.name: [one] for one in functions if re.match(r"test(_|$)", one.name)}
    for node in tree.body:
        if isinstance(node, ast.ClassDef) and (
            node.name.startswith("Test") or any("TestCase" in ast.unparse(b) for b in node.bases)
        ):
            methods = [
                m for m in node.body if isinstance(m, Function) and m.name.startswith("test")
            ]
            tests |= {node.name: methods} if methods else {}
    # A decorator runs at definition, and may be the whole repro.
    plain = [function for function in functions if not function.decorator_list]
    others = [one for one in tree.body if not isinstance(one, _DEFINITION)]
    only_defines = plain == functions and not (
        holds_work(others) or result_prints(ast.Module(others, []))
    )
    mains = [one for one in plain if one.name in _MAINS] or (plain[-1:] if only_defines else [])
    return tests or {function.name: [function] for function in mains}


def last_step(tree: ast.Module) -> ast.stmt | None:
    """The last statement that does more than show a result, unless it may be only a reference."""
    steps = [node for node in tree.body if not isinstance(node, _DEFINITION) and _called_in(node)]
    if not steps:
        return None
    *earlier, last = steps
    if mentions(tree, {"compile"}):
        is_reference = last not in compiled_steps(tree)
    else:
        is_repeated = any(_called_in(last)[0] in _called_in(step) for step in earlier)
        is_reference = is_repeated or mentions(last, {"np", "numpy"})
    return None if is_reference else last


def _called_in(statement: ast.stmt) -> list[str]:
    """The names that it calls, the outermost first, apart from prints."""
    prints = set(prints_in([statement]))
    return [callee(n) for n in ast.walk(statement) if isinstance(n, ast.Call) and n not in prints]


def compiled_steps(tree: ast.Module) -> Iterator[ast.stmt]:
    """The statements at the top that run compiled code."""
    definitions = [node for node in tree.body if isinstance(node, _DEFINITION)]
    compiled = names_set_from(tree, ["compile"]) - {"compile"}
    compiled |= {one.name for one in definitions if mentions(one, {"compile"})}
    for step in (node for node in tree.body if not isinstance(node, _DEFINITION)):
        calls = (node for node in ast.walk(step) if isinstance(node, ast.Call))
        if any(callee(call) in compiled or callee(call.func) == "compile" for call in calls):
            yield step

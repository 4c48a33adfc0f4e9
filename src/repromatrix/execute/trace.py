"""Works out what a script did from the lines that ran, which the probe gives only as numbers."""

import ast
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from repromatrix.cases import checks
from repromatrix.cases.guess import accelerator_for, first_line_of
from repromatrix.cases.syntax import (
    ASKS_IF_COMPILING,
    MEASUREMENTS,
    callee,
    exit_status,
    mentions,
    names_set_from,
    names_used,
    parsed,
    prints_in,
    walk,
)
from repromatrix.model.observations import Chain, Handled, Handling, Trace
from repromatrix.model.text import first_line

Place = tuple[str, int]
_Node = ast.stmt | ast.expr | ast.ExceptHandler

_MAX_HANDLED = 16
_COMPARES_DEVICES = re.compile(r"\.device\b.*(\.type|device|'cpu|'cuda)|('cpu|'cuda).*\.device\b")
_CLEAN_EXITS = ("", "0", "None", "False")
_ABOUT_DEVICES = {"is_cuda", "is_cpu", "is_pinned", "get_device"}


@dataclass
class Lines:
    """What the probe saw of the script's files, in all of an attempt's processes."""

    # In the order in which they last ran.
    ran: list[Place]
    # The first lines of the functions that were called.
    called: set[Place]
    # Each exception, at each line that it passed through.
    exceptions: list[tuple[Place, Chain]]
    # The errors that were left in a future or in a test result.
    put_aside: list[Chain]
    # A timed wait for a thread, a process or an event ran out.
    timed_out: bool
    is_incomplete: bool
    output_held_back: bool


class _File:
    def __init__(self, name: str, source: str, seen: Lines) -> None:
        self.source = source
        self.tree = checks.with_plain_ifs(parsed(source) or ast.Module([], []))
        self.times = {line: n for n, (file, line) in enumerate(seen.ran) if file == name}
        self.called = {line for file, line in seen.called if file == name}
        self.raised = [(line, chain[0]) for (file, line), chain in seen.exceptions if file == name]
        self.statements = checks.statements_in(self.tree.body)

    def time_of(self, node: _Node) -> int:
        """Returns when it last ran, or -1."""
        return max(self.times.get(line, -1) for line in _own_lines(node))

    def has_run(self, node: _Node) -> bool:
        return self.time_of(node) >= 0

    def has_raised(self, statement: ast.stmt, kind: str = "BaseException") -> bool:
        """Whether an exception of this class passed through it. An exit is a BaseException."""
        lines = _own_lines(statement)
        return any(line in lines and kind in error.classes for line, error in self.raised)

    @cached_property
    def nodes_that_ran(self) -> list[ast.AST]:
        return [n for one in self.statements if self.has_run(one) for n in checks.own_parts(one)]


def _own_lines(node: _Node) -> range:
    """For a statement with a block, these are the lines of its head."""
    body = getattr(node, "body", None)
    last = body[0].lineno - 1 if isinstance(body, list) else node.end_lineno or 0
    return range(node.lineno, max(node.lineno, last) + 1)


@dataclass(frozen=True)
class _Work:
    """How far the script came with what it does besides reporting, preparing and tidying up."""

    # When it last did any, or -1.
    last_time: int
    is_some_undone: bool


def _work_in(files: Sequence[_File]) -> _Work:
    statements = [(file, one) for file in files for one in file.statements]
    # The lines of its own functions speak for themselves, unless a decorator compiles them.
    functions = (one for _, one in statements if isinstance(one, checks.Function))
    own = {one.name for one in functions if not one.decorator_list}
    tidying = {node for _, one in statements for node in walk(getattr(one, "finalbody", ()))}

    def is_work(file: _File, one: ast.stmt) -> bool:
        if one in tidying or checks.stops(one) or checks.looks_at_install(one):
            return False
        if isinstance(one, ast.Assert):
            # A bare flag may only say that a function gave up.
            return not ast.unparse(one.test).removeprefix("not ").isidentifier()
        has_failed = file.has_raised(one, "Exception") and not mentions(one, own)
        # The head of a loop or a `with` runs again as its block ends.
        is_head = isinstance(one, ast.For | ast.With)
        return has_failed or (not is_head and checks.does_work(one, own))

    return _Work(
        max((file.time_of(one) for file, one in statements if is_work(file, one)), default=-1),
        any(checks.does_work(one) and not file.has_run(one) for file, one in statements),
    )


def trace_of(seen: Lines, sources: Mapping[str, str], script: str) -> Trace:
    names = {script, *(file for file, _ in seen.ran)} & sources.keys()
    files = {name: _File(name, sources[name], seen) for name in sorted(names)}
    main, every = files[script], list(files.values())
    work = _work_in(every)
    found = [_handled(files[n], line, c, work) for (n, line), c in seen.exceptions if n in files]
    found += [_put_aside(chain, every) for chain in seen.put_aside]
    # Past the limit, it is the expected ones that go.
    handled = sorted(dict.fromkeys(filter(None, found)), key=lambda one: one.how == "expected")
    imports = [one for file in every for one in file.statements if isinstance(one, ast.ImportFrom)]
    nodes = (n for f in every for n in f.nodes_that_ran if isinstance(n, ast.Attribute | ast.Name))
    used = names_used(ast.Module([*imports, *map(ast.Expr, nodes)], []))
    last = checks.last_step(main.tree)
    ran_check = _ran_check(main, every, work)
    guard, wants_gpu = ("", False) if seen.is_incomplete else _guard(every, work, ran_check)
    if not (guard or seen.is_incomplete):
        guard, wants_gpu = _empty_loop(every, work)
    failed_lines = [line for (name, line), _ in seen.exceptions[-1:] if name == script]
    lines = main.source.split("\n")
    return Trace(
        handled=tuple(handled[:_MAX_HANDLED]),
        is_incomplete=seen.is_incomplete,
        never_called=_never_called(main),
        guard=guard,
        guard_wants_gpu=wants_gpu,
        ran_check=ran_check,
        printed_result=any(f.has_run(call) for f in every for call in checks.result_prints(f.tree)),
        failed_at_last_step=bool(last and any(_holds(last, line) for line in failed_lines)),
        reached_left_out=any(checks.LEFT_OUT in "".join(lines[n - 1 : n]) for n in main.times),
        output_held_back=seen.output_held_back,
        gave_up_waiting=seen.timed_out or any(map(_alarm_rang, every)),
        told_devices_apart=any(map(_tells_devices_apart, every)),
        accelerator=_looked_for(every, used),
        asked_if_compiling=any(map(ASKS_IF_COMPILING.search, used)),
        read_measurements=any(map(MEASUREMENTS.search, used)),
    )


def _ran_check(main: _File, every: Sequence[_File], work: _Work) -> bool | None:
    # A helper module may hold checks that the script has no use for.
    if any(file.has_run(one) for file in every for one in checks.checks_in(file.tree)):
        return True
    unused = checks.checks_in(main.tree)
    # To exit after all the work, and ahead of a `sys.exit(1)`, is to have checked the result.
    has_left = any(error.classes[0] == "SystemExit" for _, error in main.raised)
    has_chosen = has_left and not work.is_some_undone and all(map(checks.always_fails, unused))
    return has_chosen if unused else None


def _looked_for(every: Sequence[_File], used: set[str]) -> str:
    """The one accelerator that the script would have chosen, if a line that ran asked for it."""
    name = accelerator_for(ast.Module([one for file in every for one in file.tree.body], []))
    asks = (f"{name}.is_available", f"{name}.is_built", f"{name}.device_count")
    return name if any(one.endswith(asks) for one in used) else ""


def _holds(statement: ast.stmt, line: int) -> bool:
    return first_line_of(statement) <= line <= (statement.end_lineno or 0)


def _never_called(file: _File) -> str:
    # Dynamo does not call a function that it inlines, but then a line that ran has used its name.
    alone = {one.value for one in file.statements if isinstance(one, ast.Expr)}
    named = {getattr(node, "id", "") for node in file.nodes_that_ran if node not in alone}
    for name, functions in checks.entry_points(file.tree).items():
        if name not in named and file.called.isdisjoint(map(first_line_of, functions)):
            return name
    return ""


def _alarm_rang(file: _File) -> bool:
    """Whether a handler that it set for SIGALRM was called."""
    calls = (node for node in file.nodes_that_ran if isinstance(node, ast.Call) and node.args)
    handlers = [c.args[-1] for c in calls if callee(c) == "signal" and mentions(c, {"SIGALRM"})]
    names = {getattr(one, "id", "") for one in handlers}
    functions = (s for s in file.statements if isinstance(s, checks.Function) and s.name in names)
    lambdas = (one for one in handlers if isinstance(one, ast.Lambda))
    return not file.called.isdisjoint(
        [*map(first_line_of, functions), *(x.lineno for x in lambdas)]
    )


def _put_aside(chain: Chain, files: Sequence[_File]) -> Handled:
    """An error that was left in a future is expected if an assertion that ran names its class."""
    classes = set(chain[0].classes) - {"Exception", "BaseException"}
    ran = (one for f in files for one in f.statements if checks.asserts(one) and f.has_run(one))
    is_named = any(mentions(part, classes) for one in ran for part in checks.own_parts(one))
    return Handled(chain, "expected" if is_named else "broad")


def _empty_loop(files: Sequence[_File], work: _Work) -> tuple[str, bool]:
    """What a loop over files or GPUs found none of, if the script did no work after it."""
    for file in files:
        for loop in filter(file.has_run, checks.loops_over_set_up(file.tree)):
            if not file.has_run(loop.body[0]) and work.last_time <= file.time_of(loop):
                is_for_gpus = mentions(loop.iter, {"device_count"})
                return first_line(ast.unparse(loop.iter), 100), is_for_gpus
    return "", False


def _guard(files: Sequence[_File], work: _Work, ran_check: bool | None) -> tuple[str, bool]:
    """The set-up condition that kept the script from its work, and whether it asks for a GPU."""
    tests = [(f, test, asks) for f in files for test, asks in checks.set_up_tests(f.tree).items()]
    ran = [(file, test, asks) for file, test, asks in tests if file.has_run(test)]
    if not ran:
        return "", False
    file, test, asks_for_gpu = max(ran, key=lambda one: one[0].time_of(one[1]))
    if work.last_time > file.time_of(test):
        return "", False
    branches = checks.statements_in([*test.body, *test.orelse] if isinstance(test, ast.If) else [])
    taken = list(filter(file.has_run, branches))
    if any(map(file.has_raised, branches or [test])):
        has_stopped = work.is_some_undone or asks_for_gpu
    elif work.last_time < 0 or any(isinstance(one, ast.Return | ast.Continue) for one in taken):
        has_stopped = work.is_some_undone and bool(branches)
    else:
        # What needs a GPU may be an extra. What needs another torch is likely to be the point.
        needs_other_torch = mentions(test.test, {"torch"}) and not (asks_for_gpu or ran_check)
        is_turned_away = bool(taken) or needs_other_torch or checks.misspells_main(test)
        has_stopped = is_turned_away and any(
            checks.does_work(o) for o in branches if o not in taken
        )
    return (first_line(ast.unparse(test.test), 100), asks_for_gpu) if has_stopped else ("", False)


def _handled(file: _File, line: int, chain: Chain, work: _Work) -> Handled | None:
    """Says what the innermost handler around this line did with the exception."""
    error, text = chain[0], "".join(file.source.split("\n")[line - 1 : line])
    ends_loop = error.classes[0].startswith("Stop") and re.search(r"\b(for|await|yield)\b", text)
    if ends_loop or (error.classes[0] == "SystemExit" and error.message in _CLEAN_EXITS):
        return None
    for method in (one for one in file.statements if isinstance(one, checks.Function)):
        if any(_holds(one, line) for one in checks.swallowing_returns(method)):
            inside = checks.statements_in(method.body)
            fails = any(checks.asserts(one) or checks.always_fails(one) for one in inside)
            return Handled(chain, "expected" if fails else "broad")
    blocks = (one for one in file.statements if isinstance(one, ast.Try | ast.TryStar | ast.With))
    around = [one for one in blocks if any(_holds(inner, line) for inner in one.body)]
    for block in sorted(around, key=first_line_of, reverse=True):
        is_last = not checks.holds_work([one for one in block.body if first_line_of(one) > line])
        if isinstance(block, ast.With):
            calls = [item.context_expr for item in block.items]
            if any(callee(call) == "suppress" and _catches(call, chain) for call in calls):
                is_broad = any(mentions(call, {"Exception", "BaseException"}) for call in calls)
                return Handled(chain, "broad" if is_broad else "narrow", is_last)
            if any(callee(call).lower().startswith(("raises", "assertraises")) for call in calls):
                return Handled(chain, "expected", is_last)
            continue
        ran = [one for one in block.handlers if file.has_run(one.body[0])]
        fitting = [one for one in ran if _catches(one.type, chain)]
        if "Exception" in error.classes:
            # A class may go by another name, as IOError and torch.linalg.LinAlgError do.
            fitting += [one for one in ran if one.body[0].lineno > one.lineno]
        if fitting:
            how = _how_handled(fitting[0], block, file, line)
            was_last = work.is_some_undone and work.last_time < file.time_of(fitting[0])
            if how and was_last and "ImportError" in error.classes:
                how = "fatal"
            return Handled(chain, how, is_last) if how else None
        if any(map(file.has_run, checks.swallowing_returns(block))):
            return Handled(chain, "broad", is_last)
    return None


def _catches(classes: ast.expr | None, chain: Chain) -> bool:
    """Whether these classes match. A name that is a variable may hold any class."""
    names = [
        getattr(node, "attr", getattr(node, "id", "")) for node in walk(filter(None, [classes]))
    ]
    written_out = [name for name in names if name[:1].isupper() and not name.isupper()]
    return not written_out or not set(chain[0].classes).isdisjoint(written_out)


def _how_handled(
    handler: ast.ExceptHandler, block: ast.Try | ast.TryStar, file: _File, line: int
) -> Handling | None:
    """Returns None if it is raised again, since it is then judged where it ends up."""
    inside = checks.statements_in(handler.body)
    ran = list(filter(file.has_run, inside))
    raises = [one for one in inside if isinstance(one, ast.Raise) and not checks.exit_in(one)]
    if any(one in ran and one in handler.body for one in raises):
        return None
    failures = (one for one in ran if one not in raises and checks.always_fails(one))
    if any(failures) or any(ast.unparse(one) == "return 1" for one in ran):
        return "fatal"
    position = next(n for n, one in enumerate(block.body) if _holds(one, line))
    wants_an_error = any(map(_is_sure_to_fail, [*block.body[position + 1 :], *block.orelse]))
    error_names = names_set_from(handler, [handler.name or "exc_info", "format_exc"])
    examines_it = any(checks.asserts(one) and mentions(one, error_names) for one in ran)
    # A handler that raises some errors again and prints the others is reporting those.
    tolerates_it = raises and not any(map(file.has_run, prints_in([handler])))
    if wants_an_error or examines_it or tolerates_it:
        return "expected"
    is_broad = not handler.type or mentions(handler.type, {"Exception", "BaseException"})
    return "broad" if is_broad else "narrow"


def _is_sure_to_fail(statement: ast.stmt) -> bool:
    """Whether it always fails, as `sys.exit(1)` does and `sys.exit(0 if ok else 1)` does not."""
    call = checks.exit_in(statement)
    return bool(exit_status(call)) if call else checks.always_fails(statement)


def _tells_devices_apart(file: _File) -> bool:
    """Whether it looked at where a tensor is, or may expect an error from mixing devices."""
    nodes = file.nodes_that_ran
    comparisons = (ast.unparse(node) for node in nodes if isinstance(node, ast.Compare))
    if any(_COMPARES_DEVICES.search(text) for text in comparisons) or any(
        getattr(node, "attr", "") in _ABOUT_DEVICES for node in nodes
    ):
        return True
    prints = prints_in(node for node in nodes if isinstance(node, ast.Call))
    if any(re.search(r"\.device\b(?!\()", ast.unparse(call)) for call in prints):
        return True
    names_cpu = any("cpu" in (callee(n), getattr(n, "value", None)) for n in nodes)
    blocks = [one for one in file.statements if isinstance(one, ast.Try)]
    expects_error = any("raises" in callee(node).lower() for node in nodes) or any(
        _is_sure_to_fail(one) for block in blocks for one in block.body + block.orelse
    )
    return expects_error or (names_cpu and bool(blocks))

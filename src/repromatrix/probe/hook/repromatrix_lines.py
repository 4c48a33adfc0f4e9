"""Watches which of the script's own lines run, and which exceptions pass through them."""

from __future__ import annotations

import sys
import threading

from repromatrix_swap import after_import

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

MAX_EXCEPTIONS = 200
EXITS = ("__exit__", "__aexit__")
# Dynamo would compile a trace function that is handed a tensor, but it leaves this file alone.
HIDDEN_FROM_DYNAMO = "<frozen importlib: repromatrix>"
# These methods put an error aside until the script asks for it. Their last argument holds it.
ERROR_KEEPERS = (
    ("concurrent.futures._base", "Future", "set_exception"),
    ("multiprocessing.pool", "ApplyResult", "_set"),
    ("multiprocessing.pool", "MapResult", "_set"),
    ("asyncio.tasks", "_GatheringFuture", "set_result"),
    ("unittest.result", "TestResult", "addError"),
    ("unittest.result", "TestResult", "addFailure"),
)


def watch_keeper(module: str, owner: str, name: str, keep: Callable[[Exception], None]) -> None:
    def patch(imported: Any) -> None:
        original = getattr(getattr(imported, owner), name)

        def method(*args: Any, **options: Any) -> Any:
            for value in args[-1] if type(args[-1]) in (list, tuple) else args[-1:]:
                if isinstance(value, Exception):
                    keep(value)
            return original(*args, **options)

        setattr(getattr(imported, owner), name, method)

    after_import(module, patch)


def watch(folder: str, describe: Callable[[BaseException], object]) -> Callable[[], dict[str, Any]]:
    """Starts watching the code under this folder. Returns a function that gives what was seen."""
    # The order in which the lines last ran is the order of these keys.
    lines: dict[tuple[str, int], None] = {}
    # The first line of each function that was called. A compiled one need not run line by line.
    calls: set[tuple[str, int]] = set()
    # Descriptions only, since an exception would keep its frames and their tensors alive.
    exceptions: dict[tuple[str, int, str], object] = {}
    # The errors that a future or a test result holds, and that the script has not raised since.
    put_aside: dict[tuple[type, int], object] = {}
    tests_with_other_output = set()
    exits_with_message = set()

    def keep(error: Exception) -> None:
        if len(put_aside) < MAX_EXCEPTIONS:
            put_aside[type(error), id(error)] = describe(error)

    def on_call(frame: Any, event: str, _: object) -> Any:
        code = frame.f_code
        if not code.co_filename.startswith(folder):
            return None
        calls.add((code.co_filename, code.co_firstlineno))
        if code.co_name.startswith("test") and sys.stdout is not sys.__stdout__:
            tests_with_other_output.add(code.co_name)
        return on_event

    def on_event(frame: Any, event: str, detail: Any) -> Any:
        place = (frame.f_code.co_filename, frame.f_lineno)
        if event == "line":
            lines.pop(place, None)
            lines[place] = None
            return on_event
        _, error, traceback = detail if event == "exception" else sys.exc_info()
        # An error that a context manager swallows ends at the line where its __exit__ says so.
        is_swallowed = frame.f_code.co_name in EXITS and detail is not None and detail is not False
        if (event == "exception" or is_swallowed) and isinstance(error, (Exception, SystemExit)):
            put_aside.pop((type(error), id(error)), None)
            key = (*place, type(error).__name__)
            if key not in exceptions and len(exceptions) < MAX_EXCEPTIONS:
                exceptions[key] = describe(error.with_traceback(traceback))
            if isinstance(error, SystemExit) and not isinstance(error.code, (int, type(None))):
                exits_with_message.add(place)
        return on_event

    def seen() -> dict[str, Any]:
        start = len(folder)
        return {
            "lines": [(file[start:], line) for file, line in list(lines)],
            "calls": [(file[start:], line) for file, line in list(calls)],
            "passed_through": [
                (file[start:], line, links) for (file, line, _), links in list(exceptions.items())
            ],
            "put_aside": list(put_aside.values()),
            # Python drops a trace function once it is called with the stack full.
            "is_incomplete": sys.gettrace() is not on_call,
            "exited_with_message": bool(exits_with_message),
            "output_held_back": bool(tests_with_other_output),
        }

    for keeper in ERROR_KEEPERS:
        watch_keeper(*keeper, keep)
    for function in (on_call, on_event):
        function.__code__ = function.__code__.replace(co_filename=HIDDEN_FROM_DYNAMO)
    threading.settrace(on_call)
    sys.settrace(on_call)
    return seen

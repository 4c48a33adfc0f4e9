"""Watches which of the script's own lines run, and which exceptions pass through them."""

from __future__ import annotations

import sys
import threading

from repromatrix_waits import Waits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

MAX_EXCEPTIONS = 200
EXITS = ("__exit__", "__aexit__")
# Dynamo would compile a trace function that is handed a tensor, but it leaves this file alone.
HIDDEN_FROM_DYNAMO = "<frozen importlib: repromatrix>"


def watch(folder: str, describe: Callable[[BaseException], object]) -> Callable[[], dict[str, Any]]:
    """Starts watching the code under this folder. Returns a function that gives what was seen."""
    # The order in which the lines last ran is the order of these keys.
    lines: dict[tuple[str, int], None] = {}
    # The first line of each function that was called. A compiled one need not run line by line.
    calls: set[tuple[str, int]] = set()
    # Descriptions only, since an exception would keep its frames and their tensors alive.
    exceptions: dict[tuple[str, int, str], object] = {}
    tests_with_other_output = set()
    exits_with_message = set()
    waits = Waits(folder, describe)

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
            waits.was_raised(error)
            key = (*place, type(error).__name__)
            if key not in exceptions and len(exceptions) < MAX_EXCEPTIONS:
                exceptions[key] = describe(error.with_traceback(traceback))
            if isinstance(error, SystemExit) and not isinstance(error.code, (int, type(None))):
                exits_with_message.add(place)
        return on_event

    def seen() -> dict[str, Any]:
        start = len(folder)
        return {
            **waits.seen(),
            "lines": [(file[start:], line) for file, line in list(lines)],
            "calls": [(file[start:], line) for file, line in list(calls)],
            "passed_through": [
                (file[start:], line, links) for (file, line, _), links in list(exceptions.items())
            ],
            # Python drops a trace function once it is called with the stack full.
            "is_incomplete": sys.gettrace() is not on_call,
            "exited_with_message": bool(exits_with_message),
            "output_held_back": bool(tests_with_other_output),
        }

    for function in (on_call, on_event):
        function.__code__ = function.__code__.replace(co_filename=HIDDEN_FROM_DYNAMO)
    threading.settrace(on_call)
    sys.settrace(on_call)
    return seen

"""Watches the work that a script hands to threads, pools and test results, for what it misses."""

from __future__ import annotations

import sys
import threading

from repromatrix_swap import after_import

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

MAX_ERRORS = 200
# These methods put an error aside until the script asks for it. Their last argument holds it.
ERROR_KEEPERS = (
    ("concurrent.futures._base", "Future", "set_exception"),
    ("multiprocessing.pool", "ApplyResult", "_set"),
    ("multiprocessing.pool", "MapResult", "_set"),
    ("multiprocessing.pool", "IMapIterator", "_set"),
    ("multiprocessing.pool", "IMapUnorderedIterator", "_set"),
    ("asyncio.tasks", "_GatheringFuture", "set_result"),
    ("unittest.result", "TestResult", "addError"),
    ("unittest.result", "TestResult", "addFailure"),
    ("unittest.result", "TestResult", "addSubTest"),
)
# These methods raise nothing when their timeout runs out.
WAITS = (
    ("threading", "Thread", "join"),
    ("threading", "Event", "wait"),
    ("multiprocessing.process", "BaseProcess", "join"),
    ("multiprocessing.synchronize", "Event", "wait"),
)


def wrap_method(module: str, owner: str, name: str, wrap: Callable[[Any], Any]) -> None:
    def patch(imported: Any) -> None:
        its_class = getattr(imported, owner)
        setattr(its_class, name, wrap(getattr(its_class, name)))

    after_import(module, patch)


class Waits:
    def __init__(self, folder: str, describe: Callable[[BaseException], object]) -> None:
        self.folder, self.describe = folder, describe
        # Descriptions of the errors that were put aside, and that the script has not raised since.
        self.put_aside: dict[tuple[type, int], object] = {}
        # For each thread, process or event, whether the script's last timed wait for it ran out.
        self.timed_out: dict[int, bool] = {}
        for method in ERROR_KEEPERS:
            wrap_method(*method, self.noting_errors)
        for method in WAITS:
            wrap_method(*method, self.noting_timeouts)

    def noting_errors(self, original: Any) -> Any:
        def method(*args: Any, **options: Any) -> Any:
            for value in args[-1] if type(args[-1]) in (list, tuple) else args[-1:]:
                if isinstance(value, Exception) and len(self.put_aside) < MAX_ERRORS:
                    self.put_aside[type(value), id(value)] = self.describe(value)
            return original(*args, **options)

        return method

    def noting_timeouts(self, original: Any) -> Any:
        def method(awaited: Any, timeout: float | None = None) -> Any:
            result = original(awaited, timeout)
            caller = sys._getframe().f_back
            is_own = caller and caller.f_code.co_filename.startswith(self.folder)
            # Other threads often use an event's timeout as their clock.
            if timeout and is_own and threading.current_thread() is threading.main_thread():
                self.timed_out[id(awaited)] = awaited.is_alive() if result is None else not result
            return result

        return method

    def was_raised(self, error: BaseException) -> None:
        self.put_aside.pop((type(error), id(error)), None)

    def seen(self) -> dict[str, Any]:
        return {
            "put_aside": list(self.put_aside.values()),
            "timed_out": any(self.timed_out.values()),
        }

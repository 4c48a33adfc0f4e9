"""Sees each warning before the script's filters, or Python's own, can hide it."""

from __future__ import annotations

import sys
import warnings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

MAX_WARNINGS = 200
MAX_MESSAGE = 2000
IMPORTER = "<frozen importlib._bootstrap"
# They set filters on the script's behalf.
TEST_RUNNERS = ("unittest", "_pytest")

library_filters: list[Any] = []


class Listener:
    """A warnings filter that records each warning and matches none."""

    def __init__(self, folder: str, note: Callable[..., None]) -> None:
        self.folder, self.note = folder, note
        self.seen: set[tuple[str, str, bool, bool]] = set()
        self.text = ""

    def match(self, text: str) -> bool:
        self.text = text
        return True

    def __subclasscheck__(self, category: type) -> bool:
        is_hidden = is_silenced(category, self.text)
        warning = (category.__name__, self.text[:MAX_MESSAGE], is_hidden, is_importing(self.folder))
        if warning not in self.seen and len(self.seen) < MAX_WARNINGS:
            self.seen.add(warning)
            self.note("warning", warning=warning)
        return False


def is_importing(folder: str) -> bool:
    """Whether a library is being imported, by the script's current line or beneath it."""
    frame = sys._getframe()
    while frame.f_back and not frame.f_code.co_filename.startswith((folder, IMPORTER)):
        frame = frame.f_back
    return frame.f_code.co_filename.startswith(IMPORTER)


def is_silenced(category: type, text: str) -> bool:
    return any(
        one in warnings.filters
        and issubclass(category, one[2])
        and (not one[1] or one[1].match(text))
        for one in library_filters
    )


def watch(folder: str, note: Callable[..., None]) -> None:
    module: Any = warnings
    listener = Listener(folder, note)
    ours = ("default", listener, listener, None, 0)
    # Python calls this after each change of the filters. It has the first name from 3.14.
    name = next(filter(vars(module).get, ("_filters_mutated_lock_held", "_filters_mutated")))
    original = getattr(module, name)

    def keep_ours_first() -> None:
        filters = module.filters
        frame = sys._getframe(1)
        while frame.f_back and "warnings" in str(frame.f_globals.get("__name__")):
            frame = frame.f_back
        is_for_script = frame.f_code.co_filename.startswith(folder) or str(
            frame.f_globals.get("__name__")
        ).startswith(TEST_RUNNERS)
        is_new = filters and filters[0] is not ours and filters[0] not in library_filters
        # A warning's module is not seen here, so a filter by module alone would silence them all.
        is_usable = is_new and (filters[0][1] or not filters[0][3])
        if is_usable and not is_for_script and filters[0][0] == "ignore":
            library_filters.append(filters[0])
        filters[:] = [ours, *(one for one in filters if one is not ours)]
        original()

    setattr(module, name, keep_ours_first)
    module.filters.insert(0, ours)

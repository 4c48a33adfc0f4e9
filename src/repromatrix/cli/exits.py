"""The exit statuses."""

from collections.abc import Iterable
from enum import IntEnum
from typing import NoReturn

from typer import Exit

from repromatrix.cli.console import say


class ExitStatus(IntEnum):
    WORKED = 0
    NEWS_OR_NO_RESULT = 1
    BAD_INPUT = 2
    OUR_FAULT = 3
    INTERRUPTED = 130


def finish(problems: Iterable[str] = (), is_good: bool = True) -> NoReturn:
    """Problems are printed last, where they are seen, since they did not stop the rest."""
    status = ExitStatus.WORKED if is_good else ExitStatus.NEWS_OR_NO_RESULT
    for problem in problems:
        say(f"error: {problem}", "red")
        status = ExitStatus.BAD_INPUT
    raise Exit(status)

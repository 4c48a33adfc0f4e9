"""Terminal output: answers on standard output, and everything else on standard error."""

import io
import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TextIO, cast

from rich.console import Console, RenderableType
from rich.text import Text

from repromatrix.model.cell import Trial
from repromatrix.model.text import first_line, printable
from repromatrix.model.verdict import Outcome
from repromatrix.report.terminal import STYLES
from repromatrix.report.vocabulary import SYMBOLS

# A log has no width of its own, and 80 columns would fold each verdict.
_LOG_WIDTH = 160


class _JobLog(io.TextIOBase):
    """GitHub obeys `::command` at the start of a log line, and `##[command]` anywhere in it."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream

    def write(self, text: str) -> int:
        self.stream.write(re.sub(r"(?m)^(\s*:)(?=:)|(#)(?=#\[)", r"\1\2 ", text))
        self.stream.flush()
        return len(text)


def _console(stderr: bool) -> Console:
    if os.environ.get("GITHUB_ACTIONS"):
        log = cast(TextIO, _JobLog(sys.stderr if stderr else sys.stdout))
        return Console(file=log, width=_LOG_WIDTH, highlight=False)
    is_terminal = (sys.stderr if stderr else sys.stdout).isatty()
    return Console(stderr=stderr, width=None if is_terminal else _LOG_WIDTH, highlight=False)


def show(content: RenderableType) -> None:
    if isinstance(content, str):
        content = Text(printable(content))
    if isinstance(content, Text):
        _console(stderr=False).print(content, soft_wrap=True)
    else:
        _console(stderr=False).print(content)


def say(text: str, style: str = "") -> None:
    _console(stderr=True).print(Text(printable(text), style), soft_wrap=True)


def grouped(reasons: Mapping[str, str], most: int = 3) -> list[str]:
    """One line for each distinct reason, naming the first few things that it applies to."""
    names = defaultdict(list)
    for name, reason in reasons.items():
        names[reason].append(name)
    lines = []
    for reason, group in names.items():
        rest = f" and {len(group) - most} more" if len(group) > most else ""
        lines.append(f"{', '.join(group[:most])}{rest}: {reason}")
    return lines


class LineProgress:
    """Plain lines, for a log."""

    def __init__(self, brief: bool = False) -> None:
        self.brief = brief
        self.console = _console(stderr=True)

    def note(self, text: str) -> None:
        self.console.print(Text(printable(text), "dim"), soft_wrap=True)

    def doing(self, text: str) -> None:
        if not self.brief:
            self.note(text)

    def expect(self, attempts: int) -> None:
        pass

    def finished(self, trial: Trial, outcome: Outcome, reason: str, seconds: float) -> None:
        if self.brief:
            return
        line = Text.assemble(
            (f"{SYMBOLS[outcome]} {outcome:<17}", STYLES[outcome]),
            f" {trial.cell.id} {trial.label} ",
            (f"({seconds:.1f} s)", "dim"),
            "" if outcome is Outcome.PASSES else (f" {first_line(reason)}", "dim"),
        )
        # On a terminal, one row each. The table that follows has the rest.
        if self.console.is_terminal:
            line.truncate(self.console.width, overflow="ellipsis")
        self.console.print(line, soft_wrap=True)


class BarProgress(LineProgress):
    """The same lines, above a live bar for the current step."""

    def __init__(self, brief: bool) -> None:
        import rich.progress

        super().__init__(brief)
        self.bar = rich.progress.Progress(
            rich.progress.SpinnerColumn(),
            rich.progress.TextColumn("{task.description}", markup=False),
            rich.progress.BarColumn(),
            rich.progress.TaskProgressColumn("{task.completed}/{task.total} attempts"),
            rich.progress.TimeElapsedColumn(),
            console=self.console,
            transient=True,
            redirect_stdout=False,
        )
        self.task = self.bar.add_task("Planning", total=None)
        self.expected = 0

    def doing(self, text: str) -> None:
        self.bar.remove_task(self.task)
        self.task = self.bar.add_task(text, total=None)
        self.expected = 0

    def expect(self, attempts: int) -> None:
        self.expected += attempts
        self.bar.update(self.task, total=self.expected)

    def finished(self, trial: Trial, outcome: Outcome, reason: str, seconds: float) -> None:
        super().finished(trial, outcome, reason, seconds)
        self.bar.advance(self.task)


@contextmanager
def live_progress(brief: bool = False) -> Iterator[LineProgress]:
    """A `brief` one leaves only notes behind, for a command that lists the results itself."""
    if not sys.stderr.isatty() or os.environ.get("CI"):
        yield LineProgress(brief)
        return
    progress = BarProgress(brief)
    with progress.bar:
        yield progress

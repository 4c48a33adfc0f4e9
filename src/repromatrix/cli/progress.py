"""Shows a run's progress on standard error: as plain lines, and on a terminal also as a bar."""

import sys
import time
from typing import Self

from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn
from rich.text import Text

from repromatrix import config
from repromatrix.cli.console import console
from repromatrix.judge.outcome import Judgement
from repromatrix.model.text import first_line, printable
from repromatrix.model.verdict import Outcome
from repromatrix.report.labels import SYMBOLS
from repromatrix.report.reasons import describe_reason
from repromatrix.report.terminal import STYLES
from repromatrix.schedule.job import Job


class ConsoleProgress:
    """The bar shows only inside a `with` block."""

    def __init__(self, is_brief: bool = False) -> None:
        self._console = console(stderr=True)
        self._has_bar = sys.stderr.isatty() and not config.is_ci()
        # For a command that lists the results itself: a bar then leaves no attempt behind.
        self._is_brief = is_brief
        self._bar = Progress(
            SpinnerColumn(),
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TextColumn("{task.fields[tally]}"),
            console=self._console,
            transient=True,
            redirect_stdout=False,
        )
        self._task = self._bar.add_task("Planning", total=None, tally="")
        self._notes: set[str] = set()
        self._done = 0
        self._left = 0
        # When the first attempt began. The install before it says little about the pace.
        self._started = 0.0

    def __enter__(self) -> Self:
        if self._has_bar:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._has_bar:
            self._bar.stop()

    def note(self, text: str) -> None:
        if text not in self._notes:
            self._notes.add(text)
            self._console.print(Text(printable(text), "dim"), soft_wrap=True)

    def doing(self, text: str) -> None:
        if self._has_bar:
            self._bar.update(self._task, description=text)
        else:
            self.note(text)

    def expect(self, attempts: int) -> None:
        self._left = attempts
        total = self._done + attempts
        self._bar.update(self._task, completed=self._done, total=total, tally=self._tally())

    def finished(self, job: Job, judgement: Judgement, seconds: float) -> None:
        self._started = self._started or time.monotonic() - seconds
        self._done += 1
        self._left = max(0, self._left - 1)
        line = _attempt_line(job, judgement, seconds)
        if not self._has_bar:
            self._console.print(Text.assemble(f"[{self._tally()}] ", line), soft_wrap=True)
        elif not self._is_brief:
            # One row each. The table that follows has the rest.
            self._console.print(line, no_wrap=True, overflow="ellipsis")

    def _tally(self) -> str:
        """The time left is that of the attempts foreseen so far, at the pace so far."""
        text = f"{self._done}/{self._done + self._left}"
        if not (self._done and self._left):
            return text
        seconds = (time.monotonic() - self._started) / self._done * self._left
        amount = f"{seconds / 60:.0f} min" if seconds > 90 else f"{max(seconds, 1):.0f} s"
        return f"{text}, about {amount} left"


def _attempt_line(job: Job, judgement: Judgement, seconds: float) -> Text:
    outcome = judgement.outcome
    backend = f" (backend {job.compile_backend})" if job.compile_backend else ""
    line = Text(f"{SYMBOLS[outcome]} {outcome:<17}", STYLES[outcome])
    line = Text.assemble(line, f" {job.cell.id} {job.trial.label}{backend} ")
    line.append(f"({seconds:.1f} s)", "dim")
    if outcome is not Outcome.PASSES:
        line.append(f" {first_line(describe_reason(judgement.reason))}", "dim")
    return line

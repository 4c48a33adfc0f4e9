"""Shows a run's progress on standard error: as plain lines, and on a terminal also as a bar."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import rich.progress
from rich.text import Text

from repromatrix import config
from repromatrix.cli.console import console
from repromatrix.judge.outcome import Judgement
from repromatrix.model.text import first_line, printable
from repromatrix.model.verdict import Outcome
from repromatrix.report.terminal import STYLES
from repromatrix.report.vocabulary import SYMBOLS
from repromatrix.schedule.job import Job


class LineProgress:
    def __init__(self) -> None:
        self.console = console(stderr=True)
        self.done = 0
        self.left = 0
        self._started = time.monotonic()
        self._notes: set[str] = set()

    def note(self, text: str) -> None:
        if text not in self._notes:
            self._notes.add(text)
            self.console.print(Text(printable(text), "dim"), soft_wrap=True)

    def doing(self, text: str) -> None:
        self.note(text)

    def expect(self, attempts: int) -> None:
        self.left = attempts

    def finished(self, job: Job, judgement: Judgement, seconds: float) -> None:
        self.done += 1
        self.left = max(0, self.left - 1)
        self._show_attempt(_attempt_line(job, judgement, seconds))

    def _show_attempt(self, line: Text) -> None:
        self.console.print(Text.assemble(f"[{self.tally()}] ", line), soft_wrap=True)

    def tally(self) -> str:
        """The time left is that of the attempts known so far, at the pace so far."""
        text = f"{self.done}/{self.done + self.left}"
        if not (self.done and self.left):
            return text
        seconds = (time.monotonic() - self._started) / self.done * self.left
        amount = f"{seconds / 60:.0f} min" if seconds > 90 else f"{max(seconds, 1):.0f} s"
        return f"{text}, about {amount} left"


class BarProgress(LineProgress):
    def __init__(self, lists_attempts: bool) -> None:
        super().__init__()
        self._lists_attempts = lists_attempts
        self.bar = rich.progress.Progress(
            rich.progress.SpinnerColumn(),
            rich.progress.TextColumn("{task.description}", markup=False),
            rich.progress.BarColumn(),
            rich.progress.TextColumn("{task.fields[tally]}"),
            console=self.console,
            transient=True,
            redirect_stdout=False,
        )
        self._task = self.bar.add_task("Planning", total=None, tally="")

    def doing(self, text: str) -> None:
        self.bar.update(self._task, description=text)

    def expect(self, attempts: int) -> None:
        super().expect(attempts)
        total = self.done + self.left
        self.bar.update(self._task, completed=self.done, total=total, tally=self.tally())

    def _show_attempt(self, line: Text) -> None:
        if self._lists_attempts:
            # One row each. The table that follows has the rest.
            self.console.print(line, no_wrap=True, overflow="ellipsis")


def _attempt_line(job: Job, judgement: Judgement, seconds: float) -> Text:
    outcome = judgement.outcome
    backend = f" (backend {job.compile_backend})" if job.compile_backend else ""
    line = Text(f"{SYMBOLS[outcome]} {outcome:<17}", STYLES[outcome])
    line = Text.assemble(line, f" {job.cell.id} {job.trial.label}{backend} ")
    line.append(f"({seconds:.1f} s)", "dim")
    if outcome is not Outcome.PASSES:
        line.append(f" {first_line(judgement.reason)}", "dim")
    return line


@contextmanager
def live_progress(lists_attempts: bool = True) -> Iterator[LineProgress]:
    """A command that lists the results itself need not leave each attempt on a terminal."""
    if not sys.stderr.isatty() or config.is_ci():
        yield LineProgress()
        return
    progress = BarProgress(lists_attempts)
    with progress.bar:
        yield progress

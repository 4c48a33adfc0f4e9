"""Shows the code that was taken from a report, and asks before it runs unconfined."""

import sys

from typer import confirm

from repromatrix.backends.protocol import Backend
from repromatrix.cli.console import say
from repromatrix.commands.project import Project
from repromatrix.intake.draft import Draft
from repromatrix.intake.sources import may_be_report
from repromatrix.model.errors import InputError


def to_review(source: str, project: Project) -> Draft | None:
    """A script that may be a report. With no terminal to ask at, it runs as any script does."""
    if not (may_be_report(source) and sys.stdin.isatty()):
        return None
    return Draft(next(iter(project.corpus.cases.values())), needs=[], notes=[], can_run=True)


def review(draft: Draft, backends: list[Backend], yes: bool) -> None:
    """Raises InputError unless the draft may run."""
    say(f"\n{draft.case.source}")
    for line in draft.remarks:
        say(line, "yellow")
    if not all(backend.is_confined for backend in backends):
        risk = "This code would run outside a container, with your rights"
    elif draft.case.network:
        risk = "This code asks for the network"
    else:
        return
    if not (yes or (sys.stdin.isatty() and confirm(f"{risk}. Run it?", err=True))):
        raise InputError(f"{risk}, so nothing was run. Read it, and pass --yes if you trust it.")

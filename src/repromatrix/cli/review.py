"""Shows the code that was taken from a report, and asks before it runs unconfined."""

import sys

from typer import confirm

from repromatrix.backends.protocol import Backend
from repromatrix.cli.console import say
from repromatrix.intake.draft import Draft
from repromatrix.model.errors import InputError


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

"""The entry point, and the one place where a failure becomes a message and an exit status."""

import io
import signal
import sys
from collections.abc import Callable
from importlib import metadata
from typing import Annotated, NoReturn

from typer import Exit, Option, Typer

from repromatrix import config
from repromatrix.cli import add, ci, known, machine, one_bug, run, status, suite
from repromatrix.cli.console import say
from repromatrix.cli.exits import ExitStatus
from repromatrix.cli.option_groups import with_option_groups
from repromatrix.model.errors import HostError, InputError

_COMMANDS: dict[str, list[Callable[..., None]]] = {
    "Look up the known bugs": [known.search, known.check],
    "Date one bug": [one_bug.try_, one_bug.bisect, add.add],
    "Run a project's cases or tests": [run.run, suite.test, run.plan, run.shell],
    "Read the stored results": [status.status, status.diff, status.report],
    "Set up and maintain": [machine.doctor, machine.images, machine.gc, machine.init],
}

app = Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for panel, commands in _COMMANDS.items():
    for command in commands:
        name = command.__name__.rstrip("_")
        app.command(name, rich_help_panel=panel)(with_option_groups(command))
app.add_typer(ci.steps, name="ci", rich_help_panel="Set up and maintain")


def _print_version(is_asked: bool) -> None:
    if not is_asked:
        return
    try:
        print(f"repromatrix {metadata.version('repromatrix')}")
    except metadata.PackageNotFoundError:
        print("repromatrix, run from its source folder")
    raise Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool, Option("--version", callback=_print_version, help="Print the version and exit.")
    ] = False,
) -> None:
    """Which versions have this bug? Runs repro scripts across torch, Python and CUDA versions.

    To start with one script: repromatrix try bug.py
    To see the known bugs of your torch: repromatrix check
    """


def main() -> None:
    # A CI job is cancelled with SIGTERM.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        app(known.with_dashes_as_text(sys.argv[1:]), prog_name="repromatrix")
    except (SystemExit, KeyboardInterrupt) as leaving:
        # typer turns KeyboardInterrupt into that status.
        if getattr(leaving, "code", ExitStatus.INTERRUPTED) != ExitStatus.INTERRUPTED:
            raise
        say("Interrupted. Finished attempts are kept, and the next run does the rest.")
        sys.exit(ExitStatus.INTERRUPTED)
    except InputError as error:
        _fail(str(error), ExitStatus.BAD_INPUT)
    except HostError as error:
        _fail(str(error), ExitStatus.OUR_FAULT)
    except Exception as error:
        if config.shows_tracebacks():
            raise
        advice = "This is a bug in repromatrix: set REPROMATRIX_DEBUG=1 for the traceback."
        if isinstance(error, OSError):
            advice = (
                "Check its permissions and the free disk; REPROMATRIX_CACHE_DIR moves the cache."
            )
        _fail(f"{type(error).__name__}: {error}. {advice}", ExitStatus.OUR_FAULT)


def _fail(message: str, exit_status: ExitStatus) -> NoReturn:
    say(f"error: {message}", "red")
    sys.exit(exit_status)

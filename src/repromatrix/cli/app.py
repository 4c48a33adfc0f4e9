"""The entry point, and the one place where a failure becomes a message and an exit status.

It imports a command only to run it, since importing them all takes longer than most do.
"""

import gc
import importlib
import io
import keyword
import os
import signal
import sys
from typing import NoReturn

from repromatrix.cli.exits import ExitStatus
from repromatrix.model.errors import HostError, InputError, suggest

_ABOUT = "Which versions have this bug? Runs repro scripts on torch, Python and CUDA versions."
# Each is a module of this package, with a function or a group of the same name.
COMMANDS = {
    "try": "Run one script on a few releases, from any folder",
    "bisect": "Find the exact release or nightly of each change",
    "add": "Draft cases from bug reports",
    "run": "Run the matrix, confirm the changes and write the report",
    "status": "Print the stored verdicts, or a constraint",
    "diff": "List what moving between two versions breaks and fixes",
    "report": "Write the report from the stored results",
    "plan": "Show what a run would do",
    "shell": "Enter one cell",
    "doctor": "Check this machine",
    "images": "Build the Docker images",
    "gc": "Free cached environments and old results",
    "init": "Set up another repository",
    "ci": "Take a step of the GitHub workflows",
}


def _dispatch(arguments: list[str]) -> None:
    name = arguments[0] if arguments else ""
    if name in ("", "-h", "--help"):
        commands = "\n".join(f"  {command:<8}{summary}" for command, summary in COMMANDS.items())
        usage = "Usage: repromatrix COMMAND [OPTIONS]"
        print(
            f"{usage}\n\n{_ABOUT}\n\n{commands}\n\n`repromatrix COMMAND --help` lists its options."
        )
        sys.exit(ExitStatus.WORKED if name else ExitStatus.BAD_INPUT)
    if name not in COMMANDS:
        raise InputError(f"There is no command '{name}'. {suggest(name, COMMANDS)}")

    import typer

    module = f"{name}_" if keyword.iskeyword(name) else name
    command = getattr(importlib.import_module(f"repromatrix.cli.{module}"), module)
    app = typer.Typer(
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    if isinstance(command, typer.Typer):
        app.add_typer(command)
    else:
        app.command()(command)
    app(arguments[1:], prog_name=f"repromatrix {name}")


def main() -> None:
    # A large store is millions of objects with no cycles, which the default would scan again and
    # again: a third of the time that a report takes.
    gc.set_threshold(2_000_000)
    # A CI job is cancelled with SIGTERM.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        _dispatch(sys.argv[1:])
    except (SystemExit, KeyboardInterrupt) as leaving:
        # typer turns KeyboardInterrupt into that status.
        if getattr(leaving, "code", ExitStatus.INTERRUPTED) != ExitStatus.INTERRUPTED:
            raise
        message = "Interrupted. Finished attempts are kept, and the next run does the rest."
        print(message, file=sys.stderr)
        sys.exit(ExitStatus.INTERRUPTED)
    except InputError as error:
        _fail(str(error), ExitStatus.BAD_INPUT)
    except HostError as error:
        _fail(str(error), ExitStatus.OUR_FAULT)
    except Exception as error:
        if os.environ.get("REPROMATRIX_DEBUG"):
            raise
        if isinstance(error, OSError):
            advice = (
                "Check its permissions and the free disk; REPROMATRIX_CACHE_DIR moves the cache."
            )
        else:
            advice = "This is a bug in repromatrix: set REPROMATRIX_DEBUG=1 for the traceback."
        _fail(f"{type(error).__name__}: {error}. {advice}", ExitStatus.OUR_FAULT)
    finally:
        # Spares the collector's last pass.
        gc.freeze()


def _fail(message: str, exit_status: ExitStatus) -> NoReturn:
    from repromatrix.cli.console import say

    say(f"error: {message}", "red")
    sys.exit(exit_status)

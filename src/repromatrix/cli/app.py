"""The entry point, and the one place where a failure becomes a message and an exit status.

Only the module of the command that runs is imported, since imports take most of a short command's
time. For the same reason, the functions here import what only they need.
"""

import gc
import io
import re
import signal
import sys
from importlib import import_module
from typing import Annotated, Any, NoReturn

from typer import Exit, Option, Typer
from typer.core import TyperGroup
from typer.main import get_command

from repromatrix.cli.help import Command, write_description, write_sections
from repromatrix.cli.option_groups import with_option_groups
from repromatrix.model.errors import HostError, InputError, suggest

# Under each of the reader's jobs: a command, its function in this package, and its line of --help.
_JOBS = {
    "Date a bug": [
        ("search", "search.search", "Look an error up among the known bugs."),
        ("try", "one_bug.try_", "Run a script on a few torch releases, to see which have its bug."),
        ("bisect", "one_bug.bisect", "Find the exact version that broke or fixed a script."),
        ("reduce", "reduce.reduce", "Shrink a failing project to one small script for a report."),
    ],
    "Weigh an upgrade": [
        ("compare", "compare.compare", "Run your training script on two versions, and compare."),
        ("check", "known.check", "List the known bugs that affect your torch."),
        ("diff", "status.diff", "List the known bugs that a move to another torch adds or fixes."),
    ],
    "Test a library": [
        ("test", "suite.test", "Run your pytest suite on several torch versions."),
    ],
    "Track a folder of bugs, by hand or as a nightly service": [
        ("init", "machine.init", "Set a repository up with a matrix, a case and a workflow."),
        ("add", "add.add", "Turn bug reports into cases: scripts that show one bug each."),
        ("plan", "run.plan", "Show what `run` would do."),
        ("run", "run.run", "Run every case on every version of the matrix."),
        ("status", "status.status", "Print the verdicts from the stored results."),
        ("report", "status.report", "Write the HTML report from the stored results."),
        ("shell", "run.shell", "Open a shell in a case's environment."),
        ("ci", "ci.steps", "Take one step of the GitHub workflows."),
    ],
    "Look after this machine": [
        ("doctor", "machine.doctor", "Check that this machine can run scripts."),
        ("images", "machine.images", "Build, push or pull the Docker images."),
        ("gc", "machine.gc", "Free the disk that cached environments and old results take."),
    ],
}
COMMANDS = {name: function for rows in _JOBS.values() for name, function, _ in rows}


def load_command(name: str) -> Any:
    module, _, attribute = COMMANDS[name].partition(".")
    function = getattr(import_module(f"repromatrix.cli.{module}"), attribute)
    if isinstance(function, Typer):
        return get_command(function)
    alone = Typer(add_completion=False, rich_markup_mode=None)
    alone.command(name, cls=Command)(with_option_groups(function))
    return get_command(alone)


class _Commands(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in COMMANDS and not ctx.resilient_parsing:
            ctx.fail(f"There is no command '{cmd_name}'. {suggest(cmd_name, COMMANDS)}")
        return load_command(cmd_name) if cmd_name in COMMANDS else None

    def format_help_text(self, ctx: Any, formatter: Any) -> None:
        write_description(self.help or "", formatter)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, COMMANDS))
        jobs = {job: [(n.ljust(width), line) for n, _, line in rows] for job, rows in _JOBS.items()}
        options = [parameter.get_help_record(ctx) for parameter in self.get_params(ctx)]
        write_sections({**jobs, "Options": options}, formatter)


app = Typer(
    cls=_Commands,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _print_version(is_asked: bool) -> None:
    if not is_asked:
        return
    from importlib import metadata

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
    """Which torch versions have this bug? repromatrix finds out by running a script on each.

    Every command has its own --help. To start:
      repromatrix try bug.py
      repromatrix check
    """


def main() -> None:
    # Imports and stored results make many objects that last, which the collector need not revisit.
    gc.set_threshold(50_000)
    # A CI job is cancelled with SIGTERM.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        app(_with_dashes_as_text(sys.argv[1:]), prog_name="repromatrix")
    except SystemExit as leaving:
        # typer turns KeyboardInterrupt into this status.
        if leaving.code != 128 + signal.SIGINT:
            raise
        _fail(KeyboardInterrupt())
    except (Exception, KeyboardInterrupt) as error:
        _fail(error)
    finally:
        # Python's last collection at exit would go through every imported object, to no use.
        gc.freeze()


def _with_dashes_as_text(arguments: list[str]) -> list[str]:
    """Keeps `search` from taking an error that starts with dashes for an option.

    A failed guard starts with "- ", and a notebook's traceback with a row of dashes.
    """
    if arguments[:1] != ["search"]:
        return arguments
    return [f" {one}" if re.match(r"-+\s", one) else one for one in arguments]


def _fail(error: BaseException) -> NoReturn:
    from repromatrix import config
    from repromatrix.cli.console import say
    from repromatrix.cli.exits import ExitStatus

    if isinstance(error, KeyboardInterrupt):
        say("Interrupted. Finished attempts are kept, and the next run does the rest.")
        sys.exit(ExitStatus.INTERRUPTED)
    message = str(error)
    if not isinstance(error, InputError | HostError):
        if config.shows_tracebacks():
            raise error
        advice = "This is a bug in repromatrix: set REPROMATRIX_DEBUG=1 for the traceback."
        if isinstance(error, OSError):
            advice = (
                "Check its permissions and the free disk; REPROMATRIX_CACHE_DIR moves the cache."
            )
        message = f"{type(error).__name__}: {error}. {advice}"
    say(f"error: {message}", "red")
    sys.exit(ExitStatus.BAD_INPUT if isinstance(error, InputError) else ExitStatus.OUR_FAULT)

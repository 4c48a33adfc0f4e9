"""`compare`: weighs an upgrade on the user's own training run."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

from rich.table import Table
from rich.text import Text
from typer import Argument

from repromatrix.cli import options as o
from repromatrix.cli.bug_options import BugOptions
from repromatrix.cli.console import say, show, show_json
from repromatrix.cli.exits import finish
from repromatrix.cli.measuring import start_run
from repromatrix.cli.progress import ConsoleProgress
from repromatrix.commands.compare import Comparer
from repromatrix.commands.project import Project, tries_folder
from repromatrix.commands.request import Request
from repromatrix.commands.training_case import training_case
from repromatrix.execute.training_run import Stop
from repromatrix.model.errors import InputError
from repromatrix.model.training import Comparison
from repromatrix.report.compare import (
    compare_document,
    compare_markdown,
    is_good,
    rows_of,
    title_of,
)
from repromatrix.report.compare_page import write_page


@dataclass
class CompareLimits(o.LimitOptions):
    timeout: Annotated[
        float | None,
        o.running(
            min=0.001,
            metavar="SECONDS",
            help="Kill a run that hangs after this long.",
            show_default="twice --max-seconds, plus 600",
        ),
    ] = None


def compare(
    script: Annotated[
        Path, Argument(metavar="SCRIPT", help="Run this script, in a copy of its project.")
    ],
    cells: o.CellOptions,
    where: o.BackendOptions,
    limits: CompareLimits,
    output: o.OutputOptions,
    arguments: o.Arguments = None,
    bisect: Annotated[
        bool, o.cells("--bisect", help="Install more versions, to find the first that differs.")
    ] = False,
    packages: o.With = None,
    requirements: Annotated[
        list[Path] | None,
        o.project(
            "--requirements", "-r", metavar="FILE", help="Install these, and not requirements.txt."
        ),
    ] = None,
    env: o.Env = None,
    page: Annotated[
        Path | None, o.project(metavar="FILE", help="Write the HTML page of loss curves here.")
    ] = None,
    max_steps: Annotated[
        int | None, o.running(min=1, metavar="N", help="Stop after this many optimizer steps.")
    ] = None,
    max_seconds: Annotated[
        float, o.running(min=0.001, metavar="N", help="Stop the first run after this long.")
    ] = 120,
    no_timing: Annotated[
        bool, o.running("--no-timing", help="Skip time and memory, which take the most runs.")
    ] = False,
    ranks: o.Ranks = None,
    network: Annotated[
        bool, o.running("--network", help="Let the script use the network in a container.")
    ] = False,
) -> None:
    """Run your own training script on two torch versions, and say what the move changes.

    It exits with 0 if the numbers agree within rounding and the old checkpoints load. For example:
      repromatrix compare train.py --torch 2.7.1,latest -- --epochs 1
      repromatrix compare train.py --torch 2.7.1,latest --max-steps 50 --bisect
    """
    if not cells.names_a_version:
        raise InputError("Name the versions to compare, as in --torch 2.7.1,latest.")
    if page and (page.suffix != ".html" or not page.parent.is_dir()):
        raise InputError(f"--page {page}: name an .html file in a folder that exists.")
    overrides = BugOptions(requirements=packages, env=env, ranks=ranks, arguments=arguments)
    folder = tries_folder("compare", str(script))
    case, name = training_case(script, overrides.overrides(), requirements or (), folder)
    project = Project.of_case(replace(case, network=network or case.network), folder)
    options = limits.options(exact=bisect)
    request = Request(cells.selection(), where.settings(), options, writes_report=False)
    progress = ConsoleProgress()
    run = start_run(project, request, progress)
    with progress:
        stop = Stop(max_steps or math.inf, max_seconds)
        comparison = Comparer(run, name, stop).compare(is_timed=not no_timing)

    if output.json:
        show_json(compare_document(comparison))
    elif output.markdown:
        print(compare_markdown(comparison), end="")
    else:
        _show(comparison)
    written = write_page(comparison, case, page or folder / "compare.html")
    (show if output.is_text else say)(f"Page: {written.resolve()}")
    finish(is_good=is_good(comparison))


def _show(comparison: Comparison) -> None:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", no_wrap=True)
    table.add_column(overflow="fold")
    for heading, lines in rows_of(comparison):
        table.add_row(heading, Text("\n".join(lines)))
    show(f"{title_of(comparison)}\n")
    show(table)
    show("")

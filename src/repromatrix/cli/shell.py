"""repromatrix shell"""

from contextlib import ExitStack
from typing import Annotated

from packaging.utils import canonicalize_name
from typer import Argument, Exit, Option

from repromatrix.backends.settings import BackendSettings
from repromatrix.cli import choices, shared
from repromatrix.cli import options as o
from repromatrix.cli.console import live_progress, say
from repromatrix.model.case import Case
from repromatrix.model.cell import Pins
from repromatrix.model.errors import InputError
from repromatrix.runner.attempt import SCRIPT_NAME
from repromatrix.runner.run import Options, Run
from repromatrix.runner.shell import only_cell, prepared_shell


def shell(
    name: Annotated[str, Argument(metavar="CASE")],
    command: Annotated[
        list[str] | None, Argument(metavar="[-- COMMAND...]", help="Run this, not a shell.")
    ] = None,
    vary: Annotated[
        list[str] | None, Option(metavar="NAME=VERSION", help="One of the case's `vary` versions.")
    ] = None,
    matrix: o.MatrixFile = None,
    cases: o.Cases = o.CASES,
    reports: o.Reports = o.REPORTS,
    profile: o.Profile = None,
    torch: o.Torch = None,
    python: o.Python = None,
    cuda: o.Cuda = None,
    cell: o.CellIds = None,
    interpreter: o.Interpreters = None,
    image: o.Images = None,
    backend: o.BackendName = "auto",
    base_image: o.BaseImage = "",
    install_network: o.InstallNetwork = "",
    max_disk: o.MaxDisk = None,
    max_memory: o.MaxMemory = None,
) -> None:
    """Enter one cell, as the case's attempts find it. Nothing done there is recorded."""
    selection = choices.select(matrix, profile, torch, python, cuda, cell, interpreter, image)
    settings = BackendSettings.read(backend, base_image, install_network)
    options = Options(settings, choices.allowance(max_memory, None), choices.budget(max_disk))
    project = shared.open_project(cases, reports, [name])
    case = shared.only_case(project, name)
    pins = _combination(case, vary or [])

    with ExitStack() as stack:
        with live_progress() as progress:
            run = Run(project, selection, options, progress)
            chosen = only_cell(run, case)
            enter = stack.enter_context(prepared_shell(run, chosen, case, pins, command or []))
        say(run.backends.caution(run.plan.source(chosen, case).backend), "dim")
        if not command:
            say(f"In {chosen.id}. Run {case.id} with `python {SCRIPT_NAME}`; leave with `exit`.")
        raise Exit(enter())


def _combination(case: Case, asked: list[str]) -> Pins:
    parts = (word.partition("=") for text in asked for word in text.split(","))
    pins = {(canonicalize_name(name.strip()), version.strip("= ")) for name, _, version in parts}
    fitting = [one for one in case.combinations() if pins <= set(one)]
    if len(fitting) == 1:
        return fitting[0]
    if not case.vary:
        raise InputError(f"{case.id} has no `vary`. Drop --vary.")
    options = [",".join(map("=".join, one)) for one in (fitting or case.combinations())[:12]]
    raise InputError(f"{case.id} varies. Choose one with --vary: {' or '.join(options)}.")

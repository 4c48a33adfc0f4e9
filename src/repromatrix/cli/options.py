"""The options that commands share, each declared once, and most of them in groups."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from repromatrix import config
from repromatrix.analysis.news import FAIL_ON_KINDS
from repromatrix.backends.capacity import default_jobs, default_memory_limit
from repromatrix.backends.settings import DEFAULT_BASE_IMAGE, BackendSettings
from repromatrix.cli.folders import Cases as Cases
from repromatrix.cli.folders import Folders as Folders
from repromatrix.cli.folders import Json as Json
from repromatrix.cli.folders import Published as Published
from repromatrix.cli.folders import project as project
from repromatrix.cli.folders import warn_of_damage as warn_of_damage
from repromatrix.commands.request import REPRODUCES, Request
from repromatrix.commands.selection import Selection
from repromatrix.environments.budget import DEFAULT_BUDGET
from repromatrix.matrix.axes import Axes, parse_flags
from repromatrix.matrix.file import parse_image
from repromatrix.model.errors import InputError, suggest
from repromatrix.model.text import parse_size
from repromatrix.schedule.plan import Options

# Each makes an option under one heading of --help.
bug = partial(Option, rich_help_panel="The bug")
cells = partial(Option, rich_help_panel="Which versions to run on")
running = partial(Option, rich_help_panel="How to run")
isolation = partial(Option, rich_help_panel="Where to run")
in_ci = partial(Option, rich_help_panel="In CI")

Words = list[str] | None
CaseGlobs = Annotated[
    Words,
    project("--case", metavar="GLOB", help="Take only the cases with this name or in this folder."),
]
OwnReports = Annotated[
    Path | None,
    project(metavar="DIR", help="Keep the results and the report in this folder."),
]
MatrixFile = Annotated[
    Path | None,
    cells(metavar="FILE", help="Read the matrix from this file.", show_default="matrix.yaml"),
]
Profile = Annotated[str | None, cells(metavar="NAME", help="Use this profile of the matrix file.")]
Torch = Annotated[
    Words,
    cells(metavar="A,B", help="Use these versions: 2.8, 2.8.0, '>=2.7', latest, rc, nightly."),
]
Python = Annotated[Words, cells(metavar="A,B", help="Use these Pythons, such as 3.12 or auto.")]
Cuda = Annotated[
    Words,
    cells(metavar="A,B", help="Use these builds of torch: cpu, default, auto or one such as 12.8."),
]
MaxDisk = Annotated[
    str | None,
    running(metavar="SIZE", help="Keep cached environments within this size.", show_default="30GB"),
]
MaxMemory = Annotated[
    str | None,
    running(metavar="SIZE", help="Stop a script that uses more memory.", show_default="8GB"),
]
With = Annotated[
    Words,
    project(
        "--with",
        metavar="PACKAGE",
        help="Also install this package: a requirement, a local folder or git+URL@REF.",
    ),
]
Arguments = Annotated[Words, Argument(metavar="-- ARGUMENTS", help="Pass these to the script.")]
Ranks = Annotated[
    int | None, running(metavar="N", help="Start the script as N ranks, as torchrun would.")
]
Env = Annotated[
    Words, running(metavar="NAME[=VALUE]", help="Pass this environment variable to the script.")
]
Yes = Annotated[
    bool, Option("--yes", help="Run a report's code without asking, even outside a container.")
]


def axes(torch: Words = None, python: Words = None, cuda: Words = None) -> Axes:
    return parse_flags({"torch": torch or [], "python": python or [], "cuda": cuda or []})


@dataclass
class OutputOptions:
    markdown: Annotated[
        bool, Option("--markdown", help="Print Markdown, to paste into an issue or a pull request.")
    ] = False
    json: Json = False

    def __post_init__(self) -> None:
        if self.markdown and self.json:
            raise InputError("--markdown is a form of its own. Drop --json.")

    @property
    def is_text(self) -> bool:
        return not (self.markdown or self.json)


@dataclass
class CellOptions:
    torch: Torch = None
    python: Python = None
    cuda: Cuda = None
    interpreter: Annotated[
        Words, cells(metavar="PATH", help="Run with this Python and the torch that it has.")
    ] = None
    image: Annotated[
        Words, cells("--image", metavar="IMAGE", help="Run in this Docker image, on its own torch.")
    ] = None

    @property
    def names_a_version(self) -> bool:
        return bool(self.torch or self.interpreter or self.image)

    def selection(self) -> Selection:
        flags = axes(self.torch, self.python, self.cuda)
        images = tuple(parse_image(name, "--image") for name in self.image or ())
        return Selection(flags, tuple(self.interpreter or ()), images, has_matrix=False)


@dataclass
class PairOptions(CellOptions):
    torch: Annotated[
        Words, cells(metavar="A,B", help="Use these two versions, such as 2.7.1,latest.")
    ] = None


@dataclass
class MatrixOptions(CellOptions):
    matrix: MatrixFile = None
    profile: Profile = None
    cell: Annotated[
        Words, cells(metavar="ID", help="Run only in this cell, such as torch2.8.0-py3.12-cpu.")
    ] = None
    packages: With = None

    def selection(self) -> Selection:
        return replace(
            super().selection(),
            has_matrix=True,
            matrix=self.matrix,
            profile=self.profile,
            cells=tuple(self.cell or ()),
            packages=tuple(self.packages or ()),
        )


@dataclass
class DockerOptions:
    base_image: Annotated[
        str,
        isolation(
            metavar="IMAGE",
            envvar=config.BASE_IMAGE_VARIABLE,
            help="Build the scripts' Docker image on top of this one.",
            show_default=DEFAULT_BASE_IMAGE,
        ),
    ] = ""
    install_network: Annotated[
        str,
        isolation(
            metavar="NAME",
            envvar=config.INSTALL_NETWORK_VARIABLE,
            help="Use this Docker network, such as host, to build images and install packages.",
        ),
    ] = ""


@dataclass
class BackendOptions(DockerOptions):
    backend: Annotated[
        Literal["auto", "local", "docker"],
        isolation(
            envvar=config.BACKEND_VARIABLE,
            metavar="auto|local|docker",
            case_sensitive=False,
            help="Run scripts in Docker or on this machine. auto uses Docker if it is running.",
        ),
    ] = "auto"

    def settings(self) -> BackendSettings:
        return BackendSettings.read(self.backend, self.base_image, self.install_network)


@dataclass
class LimitOptions:
    timeout: Annotated[
        float | None,
        running(
            min=0.001,
            metavar="SECONDS",
            help="Stop a script or a test after this long.",
            show_default="its header's, or else 120; 300 for a test",
        ),
    ] = None
    max_disk: MaxDisk = None
    max_memory: MaxMemory = None

    def options(self, exact: bool = False) -> Options:
        memory, disk = self.max_memory, self.max_disk
        return Options(
            max_memory=parse_size(memory, "--max-memory") if memory else default_memory_limit(),
            max_disk=parse_size(disk, "--max-disk") if disk else DEFAULT_BUDGET,
            jobs=default_jobs(),
            timeout=self.timeout,
            exact=exact,
        )


@dataclass
class RunOptions(LimitOptions):
    jobs: Annotated[
        int | None,
        running(
            min=1,
            metavar="N",
            help="Run this many scripts at a time.",
            show_default="one for each core",
        ),
    ] = None
    rerun: Annotated[bool, running("--rerun", help="Run again even where a result is stored.")] = (
        False
    )
    refresh: Annotated[
        bool,
        running("--refresh", help="Take the dependencies' newest versions, not the last run's."),
    ] = False
    stage: Annotated[
        bool, running("--stage", help="Find whether Dynamo, AOTAutograd or Inductor has the bug.")
    ] = False
    cold: Annotated[
        bool,
        running("--cold", help="Do not reuse Inductor's CPU checks and precompiled header."),
    ] = False
    on_cpu: Annotated[
        bool, running("--on-cpu", help="Run a script that needs CUDA with the CPU in its place.")
    ] = False

    def options(self, exact: bool = False) -> Options:
        return replace(
            super().options(exact),
            jobs=self.jobs or default_jobs(),
            rerun=self.rerun,
            refresh=self.refresh,
            cold=self.cold,
            stage=self.stage,
            on_cpu=self.on_cpu,
        )


@dataclass
class SweepOptions(RunOptions):
    """The options of a command that runs on each of the chosen versions, and so makes a `Run`."""

    all_patches: Annotated[
        bool,
        cells("--all-patches", help="Take every patch in a range, not only each minor's newest."),
    ] = False
    dry_run: Annotated[
        bool, running("--dry-run", help="Only list what would be downloaded, installed and run.")
    ] = False
    exact: Annotated[
        bool, running("--exact", help="Install more versions, to date each change to one release.")
    ] = False
    no_confirm: Annotated[
        bool,
        running("--no-confirm", help="Do not repeat the runs that show a change, to confirm it."),
    ] = False
    fail_on: Annotated[
        str,
        in_ci(
            metavar="A,B",
            help="Exit with 1 on a new `regression`, `change` or `error`, or on `reproduces`.",
        ),
    ] = ""
    baseline: Annotated[
        Path | None,
        in_ci(metavar="STATUS.json", help="Fail for what has broken since this status.json."),
    ] = None

    def request(self, selection: Selection, where: BackendOptions) -> Request:
        conditions = frozenset(word.strip().lower() for word in self.fail_on.split(",")) - {""}
        known = (*FAIL_ON_KINDS, REPRODUCES)
        for word in sorted(conditions.difference(known)):
            raise InputError(f"--fail-on: unknown condition '{word}'. {suggest(word, known)}")
        return Request(
            replace(selection, all_patches=self.all_patches),
            where.settings(),
            replace(self.options(self.exact), confirm=not self.no_confirm),
            is_dry=self.dry_run,
            fail_on=conditions,
            baseline=self.baseline,
        )


@dataclass
class SplitRunOptions(SweepOptions):
    """Adds the options with which several CI jobs share one run."""

    record_only: Annotated[
        bool, in_ci("--record-only", help="Only measure: confirm nothing and write no report.")
    ] = False
    confirm_only: Annotated[
        bool, in_ci("--confirm-only", help="Only make the attempts that confirm the changes.")
    ] = False
    no_report: Annotated[bool, in_ci("--no-report", help="Do not write the report.")] = False

    def request(self, selection: Selection, where: BackendOptions) -> Request:
        request = super().request(selection, where)
        if self.record_only:
            request = replace(
                request, options=replace(request.options, confirm=False, unattended=True)
            )
        writes_report = not (self.record_only or self.no_report)
        return replace(request, confirm_only=self.confirm_only, writes_report=writes_report)

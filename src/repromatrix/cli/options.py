"""The options that commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from repromatrix.backends.settings import DEFAULT_BASE_IMAGE

_CELLS, _PROJECT, _RUNNING = "Cells", "Project", "Running"

Cases = Annotated[Path, Option(metavar="DIR", help="The repro scripts.", rich_help_panel=_PROJECT)]
Reports = Annotated[
    Path, Option(metavar="DIR", help="The report and stored results.", rich_help_panel=_PROJECT)
]
CaseGlobs = Annotated[
    list[str] | None,
    Option("--case", metavar="GLOB", help="Only these cases.", rich_help_panel=_PROJECT),
]
Json = Annotated[bool, Option("--json", help="Print one JSON document on standard output.")]

MatrixFile = Annotated[
    Path | None, Option(metavar="FILE", show_default="matrix.yaml", rich_help_panel=_CELLS)
]
Profile = Annotated[
    str | None, Option(metavar="NAME", help="A profile of the matrix.", rich_help_panel=_CELLS)
]
Torch = Annotated[
    list[str] | None,
    Option(metavar="A,B", help="2.8, 2.8.0, '>=2.7', latest, rc, nightly.", rich_help_panel=_CELLS),
]
Python = Annotated[
    list[str] | None, Option(metavar="A,B", help="3.12, auto.", rich_help_panel=_CELLS)
]
Cuda = Annotated[
    list[str] | None, Option(metavar="A,B", help="cpu, default, 12.8.", rich_help_panel=_CELLS)
]
CellIds = Annotated[
    list[str] | None,
    Option("--cell", metavar="ID", help="Only this cell. Repeatable.", rich_help_panel=_CELLS),
]
Interpreters = Annotated[
    list[str] | None,
    Option(
        "--interpreter",
        metavar="PATH",
        help="An existing environment as a cell, never modified. Repeatable.",
        rich_help_panel=_CELLS,
    ),
]
Images = Annotated[
    list[str] | None,
    Option(
        "--image",
        metavar="IMAGE",
        help="An image with its own torch as a cell. Repeatable.",
        rich_help_panel=_CELLS,
    ),
]
AllPatches = Annotated[
    bool, Option("--all-patches", help="Ranges take every patch.", rich_help_panel=_CELLS)
]

BackendName = Annotated[
    Literal["auto", "local", "docker"],
    Option(
        envvar="REPROMATRIX_BACKEND",
        case_sensitive=False,
        help="Where attempts run. auto takes Docker if an engine answers.",
        rich_help_panel=_RUNNING,
    ),
]
BaseImage = Annotated[
    str,
    Option(
        metavar="IMAGE",
        envvar="REPROMATRIX_BASE_IMAGE",
        help="What the cell image is built on.",
        show_default=DEFAULT_BASE_IMAGE,
        rich_help_panel=_RUNNING,
    ),
]
InstallNetwork = Annotated[
    str,
    Option(
        metavar="NAME",
        envvar="REPROMATRIX_INSTALL_NETWORK",
        help="The Docker network for builds and installs, such as host.",
        rich_help_panel=_RUNNING,
    ),
]
Jobs = Annotated[
    int | None,
    Option(min=1, metavar="N", show_default="by cores and memory", rich_help_panel=_RUNNING),
]
Timeout = Annotated[
    float | None,
    Option(min=0.001, metavar="S", help="In place of each case's own.", rich_help_panel=_RUNNING),
]
MaxDisk = Annotated[
    str | None,
    Option(metavar="SIZE", help="For the cache.", show_default="30GB", rich_help_panel=_RUNNING),
]
MaxMemory = Annotated[
    str | None,
    Option(metavar="SIZE", help="For each attempt.", show_default="8GB", rich_help_panel=_RUNNING),
]
Rerun = Annotated[bool, Option("--rerun", help="Reuse no result.", rich_help_panel=_RUNNING)]
Refresh = Annotated[
    bool, Option("--refresh", help="Resolve dependencies anew.", rich_help_panel=_RUNNING)
]
Exact = Annotated[
    bool, Option("--exact", help="Narrow each change to its version.", rich_help_panel=_RUNNING)
]
Stage = Annotated[
    bool,
    Option("--stage", help="Find the first backend that shows the bug.", rich_help_panel=_RUNNING),
]
Cold = Annotated[
    bool,
    Option("--cold", help="Have each attempt build Inductor's headers.", rich_help_panel=_RUNNING),
]
RecordOnly = Annotated[
    bool,
    Option(
        "--record-only",
        help="Neither confirm changes nor write the report.",
        rich_help_panel=_RUNNING,
    ),
]
ConfirmOnly = Annotated[
    bool,
    Option("--confirm-only", help="Only repeat the sides of changes.", rich_help_panel=_RUNNING),
]
NoReport = Annotated[
    bool, Option("--no-report", help="Do not write the report.", rich_help_panel=_RUNNING)
]
FailOn = Annotated[
    str, Option(metavar="A,B", help="Exit 1 on news of these kinds: regression, change, error.")
]
BaselineFile = Annotated[
    Path | None, Option(metavar="STATUS.json", help="What counts as known, for --fail-on.")
]

_BUG = "The bug"
ExceptionName = Annotated[
    str | None,
    Option("--exception", metavar="CLASS", help="The symptom's class.", rich_help_panel=_BUG),
]
Message = Annotated[
    str | None,
    Option(metavar="TEXT", help="Part of that exception's message.", rich_help_panel=_BUG),
]
Output = Annotated[
    str | None, Option(metavar="TEXT", help="What it prints with the bug.", rich_help_panel=_BUG)
]
Reported = Annotated[
    str | None,
    Option(metavar="VERSION", help="A torch whose failure is the symptom.", rich_help_panel=_BUG),
]
With = Annotated[
    list[str] | None,
    Option(
        "--with", metavar="REQUIREMENT", help="Or a folder, or git+URL@REF.", rich_help_panel=_BUG
    ),
]
Vary = Annotated[
    list[str] | None,
    Option(metavar="NAME=A,B", help="Versions, folders or git+URL@REF.", rich_help_panel=_BUG),
]
Env = Annotated[
    list[str] | None,
    Option(metavar="NAME[=VALUE]", help="Pass this variable on.", rich_help_panel=_BUG),
]
ScriptArguments = Annotated[
    list[str] | None, Argument(metavar="[-- ARGUMENTS...]", help="For the script.")
]
OwnReports = Annotated[
    Path | None, Option(metavar="DIR", help="Where to keep the results.", rich_help_panel=_PROJECT)
]

CASES = Path("cases")
REPORTS = Path("reports")

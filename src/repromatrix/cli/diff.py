"""repromatrix diff"""

from typing import Annotated

from rich.text import Text
from typer import Argument, Exit

from repromatrix.analysis.moves import Effect
from repromatrix.cli import options as o
from repromatrix.cli import shared
from repromatrix.cli.console import show
from repromatrix.model.errors import InputError
from repromatrix.report.diff import DIFF_GROUPS, diff_document, measured_version
from repromatrix.report.document import FORMAT, as_json


def diff(
    start: Annotated[str, Argument(metavar="TORCH_A", help="The version that you have.")],
    end: Annotated[str, Argument(metavar="TORCH_B", help="The one that you would move to.")],
    case: o.CaseGlobs = None,
    cases: o.Cases = o.CASES,
    reports: o.Reports = o.REPORTS,
    json: o.Json = False,
) -> None:
    """List what moving between two versions breaks, fixes, leaves broken and leaves unmeasured."""
    project = shared.open_project(cases, reports, case)
    verdicts = project.verdicts()
    start = measured_version(verdicts, start, "TORCH_A")
    end = measured_version(verdicts, end, "TORCH_B")
    if start == end:
        raise InputError(f"Both versions are {start}. Name two.")
    document = diff_document(verdicts, start, end)
    if json:
        print(as_json({"format": FORMAT, **document}), end="")
    else:
        show(f"From torch {start} to {end}")
        for effect, key in DIFF_GROUPS.items():
            show(Text(f"\n{key.replace('_', ' ').capitalize()}: {len(document[key])}", "bold"))
            for one in document[key] if effect is not Effect.UNAFFECTED else ():
                show(f"  {one['id']}  ({one['note']})" if one["note"] else f"  {one['id']}")
    raise Exit(shared.conclude(list(project.selected.problems.values()), is_good=True))

"""repromatrix add"""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from repromatrix.cases.overrides import Overrides
from repromatrix.cli import options as o
from repromatrix.cli.console import say, show
from repromatrix.cli.exits import ExitStatus
from repromatrix.intake.draft import draft_case
from repromatrix.intake.filing import file_case, twin_of
from repromatrix.intake.github import GitHub
from repromatrix.intake.sources import read_report
from repromatrix.model.errors import InputError


def add(
    sources: Annotated[
        list[str],
        Argument(metavar="URL_OR_FILE...", help="GitHub issues, gists, files, or - for input."),
    ],
    cases: o.Cases = o.CASES,
    issue: Annotated[str, Option(metavar="URL", help="The report that a file came from.")] = "",
    exception: o.ExceptionName = None,
    message: o.Message = None,
    output: o.Output = None,
    reported: o.Reported = None,
    requirements: Annotated[list[str] | None, Option("--with", metavar="REQUIREMENT")] = None,
) -> None:
    """Draft cases from bug reports. Runs nothing that it reads, and overwrites nothing."""
    given = Overrides(exception, message, output, reported, tuple(requirements or ()))
    github, has_failed, written = GitHub(), False, []
    for source in sources:
        try:
            report = read_report(source, github)
            draft = draft_case(replace(report, link=issue or report.link), given)
            if twin := twin_of(draft.case, cases):
                show(f"Kept  {twin}, which {report.name} has given already")
                continue
            written.append(path := file_case(draft.case, cases))
        except InputError as problem:
            say(f"error: {problem}", "red")
            has_failed = True
            continue
        show(f"Wrote {path}" + ("" if draft.needs else ", ready to run"))
        for line in [*(f"needs: {n}" for n in draft.needs), *(f"note: {n}" for n in draft.notes)]:
            show(f"  {line}")
    if written:
        _suggest_next(written[0])
    raise Exit(ExitStatus.BAD_INPUT if has_failed else ExitStatus.WORKED)


def _suggest_next(path: Path) -> None:
    say(f"Read a stranger's code before you run it. Next: repromatrix try {shlex.quote(str(path))}")

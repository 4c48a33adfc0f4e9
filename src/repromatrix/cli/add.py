"""`add`: the command that drafts cases."""

import shlex
from dataclasses import replace
from typing import Annotated

from typer import Argument, Exit, Option

from repromatrix.cli import options as o
from repromatrix.cli.console import say, show
from repromatrix.cli.exits import ExitStatus
from repromatrix.intake.draft import draft_case
from repromatrix.intake.github import GitHub
from repromatrix.intake.sources import read_report
from repromatrix.intake.writing import find_duplicate, write_case
from repromatrix.model.errors import InputError


def add(
    sources: Annotated[
        list[str],
        Argument(
            metavar="URL_OR_FILE", help="Read these GitHub issues, gists or files, or - (stdin)."
        ),
    ],
    bug: o.SymptomOptions,
    cases: o.Cases = o.Folders.cases,
    issue: Annotated[str, Option(metavar="URL", help="Link the case to this bug report.")] = "",
) -> None:
    """Draft cases from bug reports. It runs nothing that it reads, and overwrites nothing.

    For example:
      repromatrix add https://github.com/pytorch/pytorch/issues/12345
      repromatrix add bug.py --exception RuntimeError --reported 2.7.1
    """
    given = bug.overrides()
    github, has_failed, written = GitHub(), False, []
    for source in sources:
        try:
            report = read_report(source, github)
            draft = draft_case(replace(report, link=issue or report.link), given)
            if twin := find_duplicate(draft.case, cases):
                show(f"Kept  {twin}, which {report.name} has given already")
                continue
            written.append(path := write_case(draft.case, cases))
        except InputError as problem:
            say(f"error: {problem}", "red")
            has_failed = True
            continue
        show(f"Wrote {path}" + ("" if draft.needs else ", ready to run"))
        for line in [*(f"needs: {n}" for n in draft.needs), *(f"note: {n}" for n in draft.notes)]:
            show(f"  {line}")
    if written:
        command = shlex.join(["repromatrix", "try", str(written[0])])
        say(f"Read a stranger's code before you run it. Next: {command}")
    raise Exit(ExitStatus.BAD_INPUT if has_failed else ExitStatus.WORKED)

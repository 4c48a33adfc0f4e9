"""`add`: the command that drafts cases."""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from repromatrix.cases.files import FILES_SUFFIX
from repromatrix.cli import options as o
from repromatrix.cli.bug_options import SymptomOptions
from repromatrix.cli.console import say, show
from repromatrix.cli.exits import ExitStatus
from repromatrix.commands.add import keep_tried_results
from repromatrix.intake.draft import draft_case
from repromatrix.intake.github import GitHub
from repromatrix.intake.sources import read_report
from repromatrix.intake.writing import find_duplicate, write_case
from repromatrix.model.errors import InputError
from repromatrix.model.text import count


def add(
    sources: Annotated[
        list[str],
        Argument(
            metavar="URL_OR_FILE...",
            help="Read these GitHub issues, gists, files or folders, or - (stdin).",
        ),
    ],
    bug: SymptomOptions,
    folders: o.Folders,
    issue: Annotated[str, Option(metavar="URL", help="Link the case to this bug report.")] = "",
    name: Annotated[
        str, Option(metavar="ID", help="Give the case this name, instead of one from its title.")
    ] = "",
) -> None:
    """Draft cases from bug reports. It runs nothing that it reads, and overwrites nothing.

    For example:
      repromatrix add https://github.com/pytorch/pytorch/issues/12345
      repromatrix add bug.py --exception RuntimeError --reported 2.7.1
    """
    given, cases = bug.overrides(), folders.cases
    for variable in given.private_variables:
        raise InputError(
            f"--env {variable}: a header holds its value for all to see. Write {variable}=VALUE "
            f"if that is no secret. Otherwise leave it out, and run `try --env {variable}`."
        )
    # A mistake in an option would spoil every draft.
    given.settings()
    github, has_failed, drafts = GitHub(), False, {}
    for source in sources:
        try:
            report = read_report(source, github)
            report = replace(report, link=issue or report.link, stem=name or report.stem)
            draft = draft_case(report, given)
            if twin := find_duplicate(draft.case, cases):
                show(f"Kept  {twin}, which {report.name} has given already")
                continue
            path = write_case(draft.case, cases)
            kept = keep_tried_results(source, replace(draft.case, id=path.stem), folders.reports)
        except InputError as problem:
            say(f"error: {problem}", "red")
            has_failed = True
            continue
        show(f"Wrote {path}" + ("" if draft.needs else ", ready to run"))
        for line in draft.remarks:
            show(f"  {line}")
        if names := [name for name, _ in draft.case.files]:
            show(f"  copied to {path.with_suffix(FILES_SUFFIX)}: {', '.join(names)}")
        if kept:
            show(f"  kept: {count(kept, 'attempt')} that were already made, in {folders.reports}")
        drafts[path] = _next_command(path, kept, folders) if kept or draft.can_run else ""
    if drafts:
        command = next(filter(None, drafts.values()), "")
        say("Read a stranger's code before you run it." + (command and f" Next: {command}"))
    raise Exit(ExitStatus.BAD_INPUT if has_failed else ExitStatus.WORKED)


def _next_command(path: Path, kept: int, folders: o.Folders) -> str:
    if not kept:
        return shlex.join(["repromatrix", "try", str(path)])
    moved = [f"--{key}={value}" for key, value in vars(folders).items() if value != Path(key)]
    return shlex.join(["repromatrix", "status", path.stem, *moved])

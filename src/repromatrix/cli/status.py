"""`status`, `diff` and `report`: the commands that only read the stored results."""

from typing import Annotated

from typer import Argument, Option

from repromatrix.analysis.constraint import find_constraint
from repromatrix.analysis.verdict import Verdict
from repromatrix.cli import options as o
from repromatrix.cli.console import say, show, show_json
from repromatrix.cli.exits import finish
from repromatrix.commands.project import Project
from repromatrix.model.errors import InputError
from repromatrix.model.text import grouped
from repromatrix.model.verdict import MEASURED
from repromatrix.report.constraint import constraint_document, constraint_notes, reasons_not_avoided
from repromatrix.report.diff import diff_document, diff_lines, measured_version
from repromatrix.report.document import status_document
from repromatrix.report.markdown import comment, summary
from repromatrix.report.terminal import result_table, verdict_table
from repromatrix.report.wording import describe_untested


def status(
    folders: o.Folders,
    output: o.OutputOptions,
    name: Annotated[
        str | None, Argument(metavar="CASE", help="Also list this case's result in each cell.")
    ] = None,
    case: o.CaseGlobs = None,
    constraint: Annotated[
        bool, Option("--constraint", help="Print a torch specifier that avoids these cases' bugs.")
    ] = False,
) -> None:
    """Print the verdicts from the stored results, without running anything.

    For example:
      repromatrix status my-case --markdown
      repromatrix status --constraint --case 'einops-*'
    """
    if output.markdown and constraint:
        raise InputError("--markdown is a form of its own. Drop --constraint.")
    project = folders.open([*(case or []), *([name] if name else [])])
    verdicts, problems = project.verdicts(), list(project.selected.problems.values())
    is_good = any(result.outcome in MEASURED for one in verdicts for result in one.results)
    if not is_good:
        say("Nothing has been measured. Run `nox -s matrix` or `repromatrix run`.", "yellow")
    if constraint:
        is_good = _show_constraint(verdicts, output.json)
    elif output.markdown:
        if len(verdicts) == 1:
            print(comment(verdicts[0], project.workarounds(verdicts[0])), end="")
        else:
            print(summary(verdicts, (), problems), end="")
    else:
        show_verdicts(project, output.json)
        for verdict in verdicts if name and output.is_text else ():
            show(f"\n{verdict.case.id}: {verdict.case.title}".removesuffix(": "))
            show(result_table(verdict))
    finish(problems, is_good)


def show_verdicts(project: Project, as_json: bool) -> None:
    verdicts = project.verdicts()
    if as_json:
        problems = [*project.selected.problems.values(), *project.store.damage]
        show_json(status_document(verdicts, problems))
    elif verdicts:
        show(verdict_table(verdicts))


def _show_constraint(verdicts: list[Verdict], as_json: bool) -> bool:
    """Only the specifier goes to standard output. Returns whether it avoids every bug."""
    found = find_constraint(verdicts)
    if as_json:
        show_json({"constraint": constraint_document(found)})
    elif found.specifier:
        show(found.specifier)
    if found.specifier:
        known = {*found.untested, *(v for verdict in verdicts for v in verdict.releases)}
        say(describe_untested(found.specifier, found.untested, known))
        for note in constraint_notes(found):
            say(note, "yellow")
    else:
        say("There is no constraint to give.", "yellow")
    for line in grouped(reasons_not_avoided(found), most=50):
        say(f"Not avoided: {line}.", "yellow")
    return bool(found.specifier) and not found.not_avoided


def diff(
    start: Annotated[str, Argument(metavar="TORCH_A", help="You have this torch version.")],
    end: Annotated[str, Argument(metavar="TORCH_B", help="You would move to this one.")],
    folders: o.Folders,
    case: o.CaseGlobs = None,
    published: o.Published = False,
    json: o.Json = False,
) -> None:
    """List what moving between two torch versions breaks, fixes and leaves unmeasured.

    Outside a project, it answers from the published findings. For example:
      repromatrix diff 2.7 latest
    """
    findings = folders.findings(published, case)
    verdicts = findings.project.verdicts()
    start = measured_version(verdicts, start, "TORCH_A")
    end = measured_version(verdicts, end, "TORCH_B")
    if start == end:
        raise InputError(f"Both versions are {start}. Name two.")
    if json:
        source = {"findings": findings.source, "date": findings.date}
        show_json(diff_document(verdicts, start, end) | source)
    else:
        for line in diff_lines(verdicts, start, end):
            show(line)
    say(findings.scope)
    finish(findings.problems)


def report(folders: o.Folders, json: o.Json = False) -> None:
    """Write the HTML report from the stored results. It needs no torch and no network.

    For example:
      repromatrix report --reports reports/example
    """
    project, write = folders.open(), say if json else show
    path = project.write_report()
    if json:
        show_verdicts(project, as_json=True)
    write(f"Report: {path.resolve()}")
    finish(project.selected.problems.values())

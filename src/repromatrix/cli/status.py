"""repromatrix status"""

from dataclasses import asdict
from typing import Annotated

from typer import Argument, Exit, Option

from repromatrix.analysis.constraint import joint_constraint
from repromatrix.analysis.wording import stretches
from repromatrix.cli import options as o
from repromatrix.cli import shared
from repromatrix.cli.console import grouped, say, show
from repromatrix.model.cell import Channel, channel_of, torch_order
from repromatrix.model.errors import InputError
from repromatrix.model.verdict import Verdict
from repromatrix.report import markdown as as_markdown
from repromatrix.report.document import FORMAT, as_json
from repromatrix.report.terminal import result_table


def status(
    name: Annotated[
        str | None, Argument(metavar="[CASE]", help="Also list this case's cells.")
    ] = None,
    case: o.CaseGlobs = None,
    cases: o.Cases = o.CASES,
    reports: o.Reports = o.REPORTS,
    markdown: Annotated[bool, Option("--markdown", help="As a comment for an issue.")] = False,
    constraint: Annotated[
        bool, Option("--constraint", help="A torch specifier that avoids these cases' bugs.")
    ] = False,
    json: o.Json = False,
) -> None:
    """Print the verdicts from the stored results. Runs nothing."""
    if markdown and (json or constraint):
        raise InputError("--markdown is a form of its own. Drop --json and --constraint.")
    project = shared.open_project(cases, reports, [*(case or []), *([name] if name else [])])
    verdicts, problems = project.verdicts(), list(project.selected.problems.values())
    is_good = shared.has_measurement(verdicts)
    if not is_good:
        say("Nothing has been measured. Run `nox -s matrix` or `repromatrix run`.", "yellow")
    if constraint:
        is_good = _show_constraint(verdicts, json)
    elif markdown:
        is_one = len(verdicts) == 1
        text = (
            as_markdown.comment(*verdicts)
            if is_one
            else as_markdown.summary(verdicts, (), problems)
        )
        print(text, end="")
    else:
        shared.show_verdicts(project, verdicts, json)
        for verdict in verdicts if name and not json else ():
            show(f"\n{verdict.case.id}: {verdict.case.title}".removesuffix(": "))
            show(result_table(verdict))
    raise Exit(shared.conclude(problems, is_good))


def _show_constraint(verdicts: list[Verdict], as_document: bool) -> bool:
    """Only the specifier goes to standard output. Returns whether it avoids every bug."""
    found = joint_constraint(verdicts)
    if as_document:
        print(as_json({"format": FORMAT, "constraint": asdict(found)}), end="")
    elif found.specifier:
        show(found.specifier)
    if found.specifier:
        known = {*found.untested, *(v for verdict in verdicts for v in verdict.releases)}
        releases = sorted((v for v in known if channel_of(v) is Channel.STABLE), key=torch_order)
        future = "" if "<" in found.specifier else "any newer release"
        admitted = ", and ".join(filter(None, [stretches(found.untested, releases), future]))
        say(f"It admits, untested: {admitted}." if admitted else "It admits only tested releases.")
    else:
        say("There is no constraint to give.", "yellow")
    for line in grouped(found.not_avoided, most=50):
        say(f"Not avoided: {line}.", "yellow")
    return bool(found.specifier) and not found.not_avoided

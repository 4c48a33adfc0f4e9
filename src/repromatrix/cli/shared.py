"""Steps that more than one command takes."""

from pathlib import Path

from repromatrix.cli.console import say, show
from repromatrix.cli.exits import ExitStatus
from repromatrix.model.case import Case
from repromatrix.model.errors import InputError
from repromatrix.model.verdict import MEASURED, Verdict
from repromatrix.report.document import as_json, status_document
from repromatrix.report.files import check_report_folder
from repromatrix.report.terminal import verdict_table
from repromatrix.runner.project import Project


def open_project(cases: Path, reports: Path, globs: list[str] | None) -> Project:
    project = Project.open(cases, reports, globs or [])
    for damage in project.store.damage:
        say(f"warning: {damage}", "yellow")
    return project


def check_reports(project: Project) -> None:
    """For a command that will publish: a refusal should come before its run, not after."""
    check_report_folder(project.reports, project.corpus.cases)


def only_case(project: Project, name: str) -> Case:
    for problem in project.selected.problems.values():
        raise InputError(problem)
    case, *others = project.selected.cases.values()
    if others:
        raise InputError(f"'{name}' matches {', '.join(project.selected.cases)}. Name one case.")
    return case


def publish(project: Project) -> Path:
    """The report covers every case, whichever were selected."""
    # Here, since Jinja2 and Pygments are slow to import and most commands need neither.
    from repromatrix.report.site import Findings, write_report

    problems = [*project.corpus.problems.values(), *project.store.damage]
    verdicts = project.verdicts(project.corpus)
    return write_report(project.reports, Findings(verdicts, problems, project.news(verdicts)))


def show_verdicts(project: Project, verdicts: list[Verdict], as_document: bool) -> None:
    if as_document:
        problems = [*project.selected.problems.values(), *project.store.damage]
        print(as_json(status_document(verdicts, problems)), end="")
    elif verdicts:
        show(verdict_table(verdicts))


def has_measurement(verdicts: list[Verdict]) -> bool:
    return any(result.outcome in MEASURED for verdict in verdicts for result in verdict.results)


def conclude(problems: list[str], is_good: bool) -> ExitStatus:
    """Problems come last, where they are seen, since they did not stop the rest."""
    for problem in problems:
        say(f"error: {problem}", "red")
    if problems:
        return ExitStatus.BAD_INPUT
    return ExitStatus.WORKED if is_good else ExitStatus.NEWS_OR_NO_RESULT

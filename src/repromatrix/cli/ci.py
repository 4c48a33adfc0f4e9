"""`ci`: the steps of the GitHub workflows."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

from typer import Exit, Option, Typer

from repromatrix import config
from repromatrix.backends.settings import BackendSettings
from repromatrix.ci import branch, github
from repromatrix.ci.changed import changed_cases
from repromatrix.ci.github_jobs import HOSTED_DISK, GitHubJob, confirming_jobs
from repromatrix.ci.plan import index_problems, plan_night
from repromatrix.ci.publish import end_night
from repromatrix.ci.review import cells_to_confirm
from repromatrix.cli import options as o
from repromatrix.cli.console import say, show
from repromatrix.cli.exits import ExitStatus, finish
from repromatrix.cli.help import Command
from repromatrix.cli.measuring import start_run, sum_up
from repromatrix.cli.option_groups import with_option_groups
from repromatrix.cli.progress import ConsoleProgress
from repromatrix.commands.planning import NO_CELLS, plan_run
from repromatrix.model.text import count
from repromatrix.privacy import publishable
from repromatrix.report import markdown
from repromatrix.report.news import describe_news
from repromatrix.report.site import write_report
from repromatrix.report.terminal import verdict_table

steps = Typer(
    name="ci",
    help="Take one step of the GitHub workflows that `repromatrix init` writes.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
)


@steps.command(cls=Command, short_help="Output the jobs that measure what is missing.")
@with_option_groups
def plan(
    folders: o.Folders,
    matrix: o.MatrixFile = None,
    profile: o.Profile = None,
    torch: o.Torch = None,
    case: o.CaseGlobs = None,
) -> None:
    """Fetch the results branch, and output the jobs that measure what it lacks.

    With no --profile, it takes the matrix file's profile `scheduled` if there is one. For example:
      repromatrix ci plan --profile full
    """
    with branch.checked_out(Path.cwd()) as folder:
        branch.copy_results(folder, folders.reports / "results")
    # A workflow passes an input that was left empty as an empty word.
    versions = [text for text in torch or () if text.strip()]
    selection = o.MatrixOptions(versions, matrix=matrix, profile=profile or None).selection()
    if "scheduled" in selection.matrix_file().profiles:
        selection = replace(selection, profile="scheduled")
    project, options = folders.open(case, selection.all_packages()), o.RunOptions().options()
    runner, remarks = plan_run(
        project, selection, BackendSettings("local"), options, ConsoleProgress()
    )
    jobs = plan_night(runner, remarks.images, config.gpu_runner())
    for image in remarks.images:
        remarks.left_out.pop(f"image {image.name}", None)
    for line in remarks.lines():
        say(line)
    problems = [*remarks.problems, *index_problems(runner.machine.catalog, config.gpu_runner())]
    if not (runner.state.plan.cells or remarks.images or problems):
        problems.append(NO_CELLS)
    github.set_output("problems", list(map(publishable, problems)))
    github.set_output("partial", "true" if versions or any(map(str.strip, case or ())) else "")
    _output_jobs(jobs)


@steps.command(cls=Command, short_help="Output the jobs that confirm the changes.")
@with_option_groups
def review(folders: o.Folders, case: o.CaseGlobs = None) -> None:
    """Output the jobs that confirm the changes in the merged results.

    For example:
      repromatrix ci review
    """
    project = folders.open(case)
    cells = cells_to_confirm(project.results, project.verdicts())
    _output_jobs(confirming_jobs(cells, config.gpu_runner()))


@steps.command(cls=Command, short_help="Store the results, and write the report.")
@with_option_groups
def publish(folders: o.Folders, case: o.CaseGlobs = None) -> None:
    """Add the results to the branch, and write the report and the job's summary.

    It exits with 1 if there is a new regression or error, and with 3 if the night could not
    measure what it planned. For example:
      repromatrix ci publish
    """
    night = end_night(folders.cases, case or [], folders.reports, config.workflow_needs())
    findings, site = night.findings, folders.reports / "site"
    write_report(site, findings)
    github.set_output("site", str(site))
    github.add_summary(markdown.summary(findings.verdicts, night.news, findings.problems))

    show(verdict_table(findings.verdicts))
    for problem in findings.problems:
        say(f"problem: {problem}")
    for item in night.news:
        say(f"news: {item.case}: {describe_news(item)}")
    if night.failures:
        raise Exit(ExitStatus.OUR_FAULT)
    finish(is_good=not night.news)


@steps.command(cls=Command, short_help="Run the cases that a pull request touches.")
@with_option_groups
def changed(
    since: Annotated[str, Option(metavar="COMMIT", help="Compare the cases with this commit.")],
    folders: o.Folders,
) -> None:
    """Run the cases that a pull request adds or edits, on the CPU, and write their verdicts.

    For example:
      repromatrix ci changed --since origin/main
    """
    ids = changed_cases(folders.cases, since)
    if not ids:
        github.add_summary("No case was added or edited.\n")
        return
    where = o.BackendOptions(config.base_image(), config.install_network(), "docker")
    selection, progress = o.MatrixOptions(cuda=["cpu"]).selection(), ConsoleProgress()
    request = o.SweepOptions(max_disk=HOSTED_DISK).request(selection, where)
    project = folders.open(ids, selection.all_packages())
    try:
        run = start_run(project, request, progress)
        with progress:
            run.measure()
    finally:
        problems = project.selected.problems.values()
        github.add_summary(markdown.summary(project.verdicts(), (), problems))
    show(verdict_table(project.verdicts()))
    sum_up(run)
    # A case that needs a GPU measures nothing here, which is no fault of the pull request.
    finish(run.problems)


def _output_jobs(jobs: list[GitHubJob]) -> None:
    say(f"{count(len(jobs), 'job')}: {', '.join(job.name for job in jobs) or 'nothing is owed'}")
    github.set_output("jobs", list(map(asdict, jobs)))

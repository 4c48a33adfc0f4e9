"""repromatrix ci: the steps of the GitHub workflows."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Exit, Option, Typer

from repromatrix.backends.settings import BackendSettings
from repromatrix.cases.load import Corpus, load_corpus
from repromatrix.cli import choices, shared
from repromatrix.cli import options as o
from repromatrix.cli.console import LineProgress, grouped, say, show
from repromatrix.cli.exits import ExitStatus
from repromatrix.cli.run import run
from repromatrix.environments.git import changed_files
from repromatrix.model.errors import InputError
from repromatrix.model.text import count
from repromatrix.privacy import publishable
from repromatrix.report import markdown
from repromatrix.report.site import write_report
from repromatrix.report.terminal import verdict_table
from repromatrix.runner.run import Options, Run
from repromatrix.service import branch, fanout, github
from repromatrix.service.publish import end_night

ci = Typer(help="The steps of the GitHub workflows.", no_args_is_help=True)


@ci.command()
def plan(
    matrix: o.MatrixFile = None,
    cases: o.Cases = o.CASES,
    reports: o.Reports = o.REPORTS,
    profile: o.Profile = None,
    torch: o.Torch = None,
    case: o.CaseGlobs = None,
) -> None:
    """Fetch the results branch, and output the jobs for what it lacks."""
    with branch.checked_out(Path.cwd()) as folder:
        branch.copy_results(folder, reports / "results")
    versions = [text for text in torch or () if text.strip()]
    selection = choices.select(matrix, profile or None, versions, None, None, None, None, None)
    options = Options(BackendSettings("local"), choices.allowance(None, None), choices.budget(None))
    this = Run(shared.open_project(cases, reports, case), selection, options, LineProgress())
    jobs = fanout.plan_measuring(this, _gpu_runner())
    left_out = {n: why for n, why in this.plan.left_out.items() if not n.startswith("image ")}
    for line in [*this.plan.notes, *(f"Left out {line}" for line in grouped(left_out))]:
        say(line)
    problems = [*this.plan.problems, *filter(None, [this.plan.outage])]
    if not (this.plan.sources or this.plan.images or problems):
        problems.append(choices.NO_CELLS)
    github.set_output("problems", list(map(publishable, problems)))
    _output_jobs(jobs)


@ci.command()
def review(
    cases: o.Cases = o.CASES, reports: o.Reports = o.REPORTS, case: o.CaseGlobs = None
) -> None:
    """Output the jobs that confirm the changes in the merged results."""
    _output_jobs(fanout.plan_confirming(shared.open_project(cases, reports, case), _gpu_runner()))


@ci.command()
def publish(
    cases: o.Cases = o.CASES, reports: o.Reports = o.REPORTS, case: o.CaseGlobs = None
) -> None:
    """Add the results to the branch, and write the report and summary. Fails only on news."""
    try:
        corpus = load_corpus(cases)
    except InputError as problem:
        corpus = Corpus({}, {"": str(problem)})
    try:
        selected = corpus.select(case or [])
    except InputError:
        # `plan` has failed with this already.
        selected = Corpus({}, {})
    night = end_night(corpus, selected, reports, os.environ.get("NEEDS", ""))
    findings, site = night.findings, reports / "site"
    write_report(site, findings)
    github.set_output("site", str(site))
    github.add_summary(markdown.summary(findings.verdicts, night.news, findings.problems))

    show(verdict_table(findings.verdicts))
    for problem_text in findings.problems:
        say(f"problem: {problem_text}")
    for item in night.news:
        say(f"news: {item.case}: {item.text}")
    if night.failures:
        raise Exit(ExitStatus.OUR_FAULT)
    raise Exit(shared.conclude([], is_good=not night.news))


@ci.command()
def changed(
    since: Annotated[str, Option(metavar="COMMIT", help="The pull request's base.")],
    cases: o.Cases = o.CASES,
    reports: o.Reports = o.REPORTS,
) -> None:
    """Run the cases that were added or edited, on the CPU, and write their verdicts."""
    corpus = load_corpus(cases)
    ids = {path.stem for path in changed_files(cases, since)} & {*corpus.cases, *corpus.problems}
    # A workaround's pass means something only beside its bug.
    ids |= {corpus.cases[name].workaround_for for name in ids & corpus.cases.keys()} - {""}
    if not ids:
        github.add_summary("No case was added or edited.\n")
        return
    settings = BackendSettings.from_variables()
    try:
        run(
            cases=cases,
            reports=reports,
            case=sorted(ids),
            cuda=["cpu"],
            backend="docker",
            base_image=settings.base_image,
            install_network=settings.install_network,
            max_disk=fanout.HOSTED_DISK,
        )
    except Exit as leaving:
        # A case that needs a GPU measures nothing here, which is no fault of the pull request.
        if leaving.exit_code != ExitStatus.NEWS_OR_NO_RESULT:
            raise
    finally:
        project = shared.open_project(cases, reports, sorted(ids))
        problems = project.selected.problems.values()
        github.add_summary(markdown.summary(project.verdicts(), (), problems))


def _gpu_runner() -> str:
    return os.environ.get("GPU_RUNNER", "").strip()


def _output_jobs(jobs: list[fanout.GitHubJob]) -> None:
    say(f"{count(len(jobs), 'job')}: {', '.join(job.name for job in jobs) or 'nothing is owed'}")
    github.set_output("jobs", list(map(asdict, jobs)))

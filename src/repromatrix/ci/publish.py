"""The end of a night, which merges, stores and reports its results even if earlier jobs failed."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, TypeAdapter

from repromatrix.analysis.news import News, news_since
from repromatrix.backends.hardware import platform_name
from repromatrix.cases.load import Corpus, load_corpus
from repromatrix.ci import branch
from repromatrix.ci.github_jobs import GitHubJob
from repromatrix.ci.unmeasured import NOTHING_NEW, find_unmeasured
from repromatrix.ci.upstream import record_issue_states
from repromatrix.commands.gc import KEPT_NIGHTLIES, old_nightlies
from repromatrix.commands.project import Project
from repromatrix.git import GitError
from repromatrix.model.errors import InputError
from repromatrix.model.records import SetupCause, SetupFailure, SetupFailureKind, now
from repromatrix.model.text import count, grouped, listing
from repromatrix.model.verdict import Result
from repromatrix.report.site import ReportContents
from repromatrix.store.files import Store


class _Need(BaseModel):
    """An earlier job, as the workflow's `needs` context has it."""

    result: str
    outputs: dict[str, str] = {}

    def listed(self, output: str) -> list[Any]:
        return list(json.loads(self.outputs.get(output) or "[]"))


@dataclass
class Night:
    findings: ReportContents
    # New regressions and errors: those that the branch did not hold.
    news: list[News]
    # What went wrong in the service itself, and what newly kept it from measuring.
    failures: list[str]


def end_night(cases: Path, globs: list[str], reports: Path, needs_json: str) -> Night:
    """Publishes the night. `reports/results` holds its artifacts, of which there may be none."""
    corpus, selected = _readable_cases(cases, globs)
    needs = TypeAdapter(dict[str, _Need]).validate_json(needs_json or "{}")
    failures = [
        f"The job `{name}` did not finish, so {effect}."
        for name, effect in (("plan", "nothing was run"), ("review", "no change was confirmed"))
        if name in needs and needs[name].result in ("failure", "cancelled")
    ]
    repository, results = Path.cwd(), reports / "results"
    before = None
    try:
        with branch.checked_out(repository) as folder:
            before = Project(corpus, corpus, Store(folder, skip_newer=True), reports).baseline()
            branch.copy_results(folder, results)
    except GitError as error:
        failures.append(f"The results branch cannot be read, so history may be missing. {error}")

    project = Project(corpus, selected, Store(results, skip_newer=True), reports)
    from_plan = [problem for need in needs.values() for problem in need.listed("problems")]
    jobs = [GitHubJob(**job) for need in needs.values() for job in need.listed("jobs")]
    # A job that ends well leaves a file in `done`.
    failed = [job for job in jobs if not (results / "done" / job.id).exists()]
    unmeasured = find_unmeasured(project.results, [*selected.cases.values()], jobs, platform_name())
    failures += _record_missing(project, unmeasured.missing)
    _record_errors(project, unmeasured.silent, NOTHING_NEW, SetupCause.RUNNER_UNFIT)
    obstacles = _obstacles(from_plan, unmeasured.blocked, failed)
    known = project.last_run_end().unmeasured
    failures += [sentence for cause, sentence in obstacles.items() if cause not in known]
    problems = [*obstacles.values(), *(f"Errors in {one}." for one in grouped(unmeasured.errors))]
    problems += [*corpus.problems.values(), *_describe_failed(failed)]
    problems += record_issue_states(project.store, (case.issue for case in corpus.cases.values()))
    # Only a night that planned everything can show that a known cause has gone.
    plan = needs.get("plan")
    is_full = plan and plan.result == "success" and not plan.outputs.get("partial")
    project.end_run(tuple(sorted({*obstacles, *(() if is_full else known)})))
    try:
        thinned = old_nightlies(project, KEPT_NIGHTLIES)
    except InputError:
        thinned = []
    project.store.remove(thinned)
    project = Project(corpus, selected, project.store, reports)

    try:
        branch.push(repository, results, thinned)
    except GitError as error:
        failures.append(
            "Tonight's results are not on the results branch, but only in this run's artifacts. "
            f"Let the workflow push to it, and run the job `publish` again. {error}"
        )
    verdicts = project.verdicts(corpus)
    problems = list(dict.fromkeys([*failures, *problems, *project.store.damage]))
    news = news_since(before, verdicts) if before else []
    findings = ReportContents(verdicts, problems, project.news(verdicts))
    return Night(
        findings, [item for item in news if item.kinds & {"regression", "error"}], failures
    )


def _readable_cases(cases: Path, globs: list[str]) -> tuple[Corpus, Corpus]:
    try:
        corpus = load_corpus(cases)
    except InputError as problem:
        corpus = Corpus({}, {"": str(problem)})
    try:
        return corpus, corpus.select(globs)
    except InputError:
        # The step `plan` has failed with this already.
        return corpus, Corpus({}, {})


def _obstacles(
    from_plan: list[str], blocked: dict[str, str], failed: list[GitHubJob]
) -> dict[str, str]:
    """What kept the night from measuring, by its cause, since a nightly's cell changes daily."""
    obstacles = {problem: problem for problem in from_plan}
    for cause, line in zip(dict.fromkeys(blocked.values()), grouped(blocked), strict=True):
        obstacles[cause] = f"Planned results were not measured in {line}."
    for job in failed:
        if job.id.startswith("measure") and not job.cells:
            obstacles[job.name] = f"The image {job.name} was not measured: see its job's log."
    return obstacles


def _describe_failed(jobs: list[GitHubJob]) -> list[str]:
    names = listing([f"{job.id.partition('-')[0]} {job.name}" for job in jobs], most=6)
    return [f"{count(len(jobs), 'job')} failed or did not finish: {names}."] if jobs else []


def _record_errors(project: Project, results: list[Result], detail: str, cause: SetupCause) -> None:
    """What was planned and not measured is an error, so that the next night tries it again."""
    for result in results:
        trial, kind = result.trial, SetupFailureKind.SETUP_FAILED
        case = project.selected.cases[trial.case]
        requirements, supplied = case.requirements(trial.vary), case.supplied or ()
        failure = SetupFailure(
            now(), trial, result.platform, requirements, kind, detail, supplied, cause
        )
        if not failure.repeats(result.reason):
            project.store.add(failure)


def _record_missing(project: Project, missing: list[Result]) -> list[str]:
    detail = "its job ended without a result: see that job's log"
    _record_errors(project, missing, detail, SetupCause.JOB_DIED)
    ids = list(dict.fromkeys(result.trial.cell.id for result in missing))
    named = listing(ids, most=6)
    return [f"{count(len(missing), 'planned result')} did not arrive, in {named}."] if ids else []

"""The end of a night: merge, store, report and tell, whatever failed before."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, TypeAdapter

from repromatrix.analysis.results import NOT_YET_RUN
from repromatrix.backends.hardware import platform_name
from repromatrix.cases.load import Corpus
from repromatrix.environments.git import GitError
from repromatrix.matrix.axes import parse_cell_id
from repromatrix.model.cell import Cell
from repromatrix.model.errors import InputError
from repromatrix.model.records import SetupFailureKind
from repromatrix.model.text import count
from repromatrix.report.news import News, news_since
from repromatrix.report.site import Findings
from repromatrix.runner.gc import KEPT_NIGHTLIES, old_nightlies
from repromatrix.runner.project import Project
from repromatrix.runner.work import Job
from repromatrix.service import branch
from repromatrix.service.fanout import NO_GPU_RUNNER
from repromatrix.service.upstream import record_issue_states
from repromatrix.store.files import Store

_JOB_DIED = "its job ended without a result: see that job's log"


class _Need(BaseModel):
    """An earlier job, as the workflow's `needs` context has it."""

    result: str
    outputs: dict[str, str] = {}

    def listed(self, output: str) -> list[Any]:
        return list(json.loads(self.outputs.get(output) or "[]"))


@dataclass
class Night:
    findings: Findings
    # New regressions and errors: those that the branch did not hold.
    news: list[News]
    # What went wrong in the service itself.
    failures: list[str]


def end_night(corpus: Corpus, selected: Corpus, reports: Path, needs_json: str) -> Night:
    """`reports/results` holds tonight's artifacts, of which there may be none."""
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
    problems = [problem for need in needs.values() for problem in need.listed("problems")]
    jobs = [job for need in needs.values() for job in need.listed("jobs")]
    failures += _record_missing(project, jobs)
    problems += [*corpus.problems.values(), *_unfinished(jobs, results)]
    problems += record_issue_states(project.store, (case.issue for case in corpus.cases.values()))
    project.end_run()
    try:
        thinned = old_nightlies(project, KEPT_NIGHTLIES)
    except InputError:
        thinned = []
    project.store.remove(thinned)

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
    findings = Findings(verdicts, problems, project.news(verdicts))
    return Night(
        findings, [item for item in news if item.kinds & {"regression", "error"}], failures
    )


def _unfinished(jobs: list[dict[str, str]], results: Path) -> list[str]:
    """A job that ends well leaves a file in `done`."""
    unwell = [job for job in jobs if not (results / "done" / job["id"]).exists()]
    names = ", ".join(f"{job['id'].partition('-')[0]} {job['name']}" for job in unwell[:5])
    return [f"{count(len(unwell), 'job')} failed or did not finish: {names}."] if unwell else []


def _record_missing(project: Project, jobs: list[dict[str, str]]) -> list[str]:
    """What was planned and has no result is an error, so that the next night tries it again."""
    cells = [_cell(name) for job in jobs for name in job["cells"].split()]
    assessor, places = project.assessor(), [(cell, platform_name()) for cell in cells]
    missing = [
        Job(case, result)
        for case in project.selected.cases.values()
        for result in assessor.results(case, assessor.criterion(case), places)
        if result.stale or result.reason in (NOT_YET_RUN, _JOB_DIED, NO_GPU_RUNNER)
    ]
    for job in missing:
        if job.result.reason != _JOB_DIED:
            project.store.add(job.failure(SetupFailureKind.SETUP_FAILED, _JOB_DIED))
    ids = list(dict.fromkeys(job.trial.cell.id for job in missing))
    named = ", ".join(ids[:5]) + (", ..." if ids[5:] else "")
    return [f"{count(len(missing), 'planned result')} did not arrive, in {named}."] if ids else []


def _cell(name: str) -> Cell:
    axes = parse_cell_id(name)
    return Cell(axes.torch[0].text, axes.python[0], axes.cuda[0])

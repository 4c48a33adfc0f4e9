"""The end of a night: merge, store, report and tell, whatever failed before."""

import itertools
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, TypeAdapter

from repromatrix.analysis.news import News, news_since
from repromatrix.backends.hardware import platform_name
from repromatrix.cases.load import Corpus, load_corpus
from repromatrix.ci import branch
from repromatrix.ci.upstream import record_issue_states
from repromatrix.commands.gc import KEPT_NIGHTLIES, old_nightlies
from repromatrix.commands.project import Project
from repromatrix.environments.git import GitError
from repromatrix.matrix.axes import parse_cell_id
from repromatrix.model.cell import Cell
from repromatrix.model.errors import InputError
from repromatrix.model.reason import Code
from repromatrix.model.records import SetupFailure, SetupFailureKind, now
from repromatrix.model.text import count
from repromatrix.report.site import ReportContents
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
    findings: ReportContents
    # New regressions and errors: those that the branch did not hold.
    news: list[News]
    # What went wrong in the service itself.
    failures: list[str]


def end_night(cases: Path, globs: list[str], reports: Path, needs_json: str) -> Night:
    """`reports/results` holds tonight's artifacts, of which there may be none."""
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


def _unfinished(jobs: list[dict[str, str]], results: Path) -> list[str]:
    """A job that ends well leaves a file in `done`."""
    unwell = [job for job in jobs if not (results / "done" / job["id"]).exists()]
    names = ", ".join(f"{job['id'].partition('-')[0]} {job['name']}" for job in unwell[:5])
    return [f"{count(len(unwell), 'job')} failed or did not finish: {names}."] if unwell else []


def _record_missing(project: Project, jobs: list[dict[str, str]]) -> list[str]:
    """What was planned and has no result is an error, so that the next night tries it again."""
    cells = [_cell(name) for job in jobs for name in job["cells"].split()]
    not_run = (Code.NOT_YET_RUN, Code.NO_GPU)
    platform, missing = platform_name(), []
    for case, cell in itertools.product(project.selected.cases.values(), cells):
        for trial in case.trials(cell):
            result = project.results.result(case, trial, platform)
            kind, requirements = SetupFailureKind.SETUP_FAILED, case.requirements(trial.vary)
            failure = SetupFailure(now(), trial, platform, requirements, kind, _JOB_DIED)
            if result.reason.data.get("detail") == _JOB_DIED:
                missing.append(trial)
            elif result.stale or result.reason.code in not_run:
                missing.append(trial)
                project.store.add(failure)
    ids = list(dict.fromkeys(trial.cell.id for trial in missing))
    named = ", ".join(ids[:5]) + (", ..." if ids[5:] else "")
    return [f"{count(len(missing), 'planned result')} did not arrive, in {named}."] if ids else []


def _cell(name: str) -> Cell:
    axes = parse_cell_id(name)
    return Cell(axes.torch[0].text, axes.python[0], axes.cuda[0])

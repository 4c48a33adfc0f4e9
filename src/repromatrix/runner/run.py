"""A run as it is planned: its cells, and which of their results are still owed."""

from dataclasses import dataclass, replace

from repromatrix.analysis.results import ruled_out
from repromatrix.backends.settings import BackendSettings
from repromatrix.environments.environment import Source, Unavailable
from repromatrix.environments.supply import Supply
from repromatrix.matrix.index import Indexes
from repromatrix.matrix.mirrors import read_mirrors
from repromatrix.matrix.online import OnlineCatalog
from repromatrix.model.cell import Cell
from repromatrix.model.errors import InputError
from repromatrix.model.records import PlanRecord, Resolution, now
from repromatrix.runner.backends import Backends
from repromatrix.runner.bench import Allowance
from repromatrix.runner.gpus import Gpus
from repromatrix.runner.plan import Selection, make_plan
from repromatrix.runner.progress import Progress
from repromatrix.runner.project import Project
from repromatrix.runner.work import Job, conditions_for, is_reusable


@dataclass(frozen=True)
class Options:
    backend: BackendSettings
    allowance: Allowance
    max_disk: int
    jobs: int = 1
    rerun: bool = False
    refresh: bool = False
    measure: bool = True
    confirm: bool = True
    # Narrow each change to its exact version.
    exact: bool = False
    # Find the stage of the compiler that each bug shows in.
    stage: bool = False
    # A ready image must be at hand before its cells can be planned.
    may_pull: bool = True


class Run:
    """Making one installs nothing. An `Execution` does the work."""

    def __init__(
        self, project: Project, selection: Selection, options: Options, progress: Progress
    ):
        self.project = project
        self.options = options
        self.progress = progress
        indexes = Indexes(read_mirrors())
        self.backends = Backends(_settings(options, selection), indexes.mirrors, progress.doing)
        main = self.backends.main
        self.platform = main.host().platform
        self.supply = Supply(
            main, indexes, project.store, options.max_disk, options.refresh, progress.doing
        )
        self.gpus = Gpus(self.supply.locks)
        self.catalog = OnlineCatalog(indexes)
        self.installs_torch = selection.installs_torch
        self.plan = make_plan(selection, self.catalog, self.supply, self.backends, options.may_pull)

    def admit(self, cell: Cell, is_probe: bool = True) -> None:
        """Adds a cell to the plan. Raises Impossible."""
        if not self.plan.has(cell):
            self.plan.add(self.catalog.offer(cell), self.supply, self.backends, is_probe)

    def jobs(self) -> dict[Cell, list[Job]]:
        """Every selected trial of every planned cell, with what is known of it now."""
        assessor = self.project.assessor()
        places = [(cell, self.platform) for cell in self.plan.sources]
        jobs: dict[Cell, list[Job]] = {cell: [] for cell in self.plan.sources}
        for case in self.project.selected.cases.values():
            for result in assessor.results(case, assessor.criterion(case), places):
                jobs[result.trial.cell].append(Job(case, result))
        return jobs

    def forecast(self, job: Job) -> tuple[str, str]:
        """Whether a job will be skipped, reused or run, and why, told without installing."""
        cell = job.trial.cell
        if decided := ruled_out(job.case, job.trial):
            return "skip", decided[1]
        try:
            self.gpus.usable(cell)
        except Unavailable as failure:
            return ("reuse", job.result.reason) if job.result.attempts else ("skip", str(failure))
        resolution = self.known(job)
        if resolution and resolution.conflict:
            return "skip", resolution.conflict
        if resolution and self.can_reuse(job, resolution):
            return "reuse", job.result.reason
        return "run", ""

    def known(self, job: Job) -> Resolution | None:
        return self.source(job).known(job.requirements)

    def source(self, job: Job) -> Source:
        return self.plan.source(job.trial.cell, job.case)

    def can_reuse(self, job: Job, resolution: Resolution) -> bool:
        host = self.source(job).backend.host(self.gpus.first(job.trial.cell))
        conditions = conditions_for(resolution, host)
        limits = self.options.allowance.limits_for(job.case)
        was_warm = any(attempt.had_compiler_cache for attempt in job.result.attempts[-1:])
        is_wanted_again = self.options.rerun or (self.options.allowance.cold and was_warm)
        return not is_wanted_again and is_reusable(job.result, conditions, limits)

    def store_plan(self, cells: tuple[Cell, ...] | None = None) -> None:
        """With no `cells`, it brings the list of releases up to date, and keeps the last plan's."""
        plans = [record for record in self.project.store.records if isinstance(record, PlanRecord)]
        last = max(plans, key=lambda plan: plan.time, default=None)
        if cells is None:
            cells = last.cells if last and last.platform == self.platform else ()
        releases = self.catalog.releases() if self.installs_torch else self.plan.releases
        plan = PlanRecord(now(), self.platform, cells, tuple(releases))
        if not last or replace(last, time=plan.time) != plan:
            self.project.store.add(plan)


def _settings(options: Options, selection: Selection) -> BackendSettings:
    settings = options.backend
    if selection.interpreters and settings.name == "docker":
        raise InputError("--interpreter runs on this machine. With --backend docker, use --image.")
    if selection.images and settings.name == "local":
        raise InputError("--image needs Docker. With --backend local, use --interpreter.")
    if selection.images:
        return replace(settings, name="docker")
    return settings if selection.installs_torch else replace(settings, name="local")

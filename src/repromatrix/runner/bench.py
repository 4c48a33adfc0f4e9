"""Carries out jobs in one cell: gets their environments, runs them side by side, stores each."""

import secrets
from collections.abc import Callable
from concurrent.futures import Executor, Future, wait
from contextlib import suppress
from dataclasses import dataclass, field, replace

from repromatrix.backends.protocol import DISK_FULL, NotPrepared
from repromatrix.environments.environment import Environment, Source, Unavailable, solution_for
from repromatrix.environments.location import cache_root
from repromatrix.environments.supply import Supply
from repromatrix.judge.outcome import Criterion, judge, needs_isolated_retry
from repromatrix.model.case import Case, package_name
from repromatrix.model.cell import Cell, Trial
from repromatrix.model.errors import HostError
from repromatrix.model.records import (
    Attempt,
    Conditions,
    Limits,
    Resolution,
    SetupFailureKind,
    SmokeTest,
    StageAttempt,
    now,
)
from repromatrix.model.verdict import Outcome
from repromatrix.privacy import anonymous
from repromatrix.runner.attempt import CompilerCache, ScriptRun, Stage, run_attempt
from repromatrix.runner.gpus import Gpus
from repromatrix.runner.progress import Progress
from repromatrix.runner.project import Project
from repromatrix.runner.smoke_test import CHECKUP_SECONDS, Checked, check_up
from repromatrix.runner.work import Job, conditions_for, starts_patient

_USUAL_SECONDS = 5.0
_CACHED_CHECKUP_SECONDS = 0.05


@dataclass(frozen=True)
class Allowance:
    memory: int
    # In place of each case's own.
    timeout: float | None = None
    # No attempt gets a head start.
    cold: bool = False

    def limits_for(self, case: Case) -> Limits:
        return Limits(self.timeout or case.timeout, self.memory, case.timeout)


@dataclass
class Bench:
    project: Project
    gpus: Gpus
    supply: Supply
    allowance: Allowance
    pool: Executor
    # How many attempts the pool runs at a time.
    width: int
    progress: Progress
    attempts: int = 0
    # What failed on our side in this run, and why.
    errors: dict[Trial, str] = field(default_factory=dict)
    # How long each case last took.
    _seconds: dict[str, float] = field(default_factory=dict)

    def resolve(self, source: Source, job: Job) -> Resolution | None:
        """None, with the obstacle stored, when the job cannot run."""
        try:
            # Before anything is built or downloaded.
            self.gpus.usable(job.trial.cell)
            _prepare(source)
            return solution_for(source, job.requirements)
        except Unavailable as failure:
            self._store_obstacle(job, failure)
            return None

    def install_early(self, source: Source, jobs: list[Job]) -> None:
        """Whatever fails here fails again when the cell's turn comes, and is recorded then."""
        with suppress(HostError), self.supply.locks.turn_to_run(alone=False):
            wanted = dict.fromkeys([(), *(job.requirements for job in jobs)])
            solved = [one for one in map(source.resolve, wanted) if not one.conflict]
            with source.lease(early=True):
                for resolution in solved:
                    source.environment(resolution)

    def carry_out(
        self, source: Source, jobs: list[Job], purpose: str, meanwhile: Callable[[], None]
    ) -> None:
        """`jobs` are of one cell. `meanwhile` is called while they run."""
        ready = [(job, resolved) for job in jobs if (resolved := self.resolve(source, job))]
        if not ready:
            return
        cell = jobs[0].trial.cell
        try:
            with source.lease():
                self.progress.doing(f"{purpose} {cell.id}")
                # Where most cases run, since a precompiled header holds for one path.
                plain = source.environment(source.resolve(()))
                checked = self.pool.submit(self._check_up, cell, source, plain)
                futures = self._submit(source, ready, checked)
                # Every result waits for the checkup, so nothing more competes with it.
                checked.result()
                meanwhile()
                for future in futures:
                    future.result()
        except Unavailable as failure:
            for job, _ in ready:
                self._store_obstacle(job, failure)

    def _submit(
        self, source: Source, ready: list[tuple[Job, Resolution]], checked: Future[Checked]
    ) -> list[Future[None]]:
        # All installing comes first, so that it does not slow an attempt that must run alone.
        obstacles: dict[Resolution, Unavailable] = {}
        for resolution in dict.fromkeys(resolution for _, resolution in ready):
            try:
                source.environment(resolution)
            except Unavailable as failure:
                obstacles[resolution] = failure

        # With a core for each job, waiting for the head start would take longer than it saves.
        waits = len(ready) >= self.width
        is_checked = bool(wait([checked], _CACHED_CHECKUP_SECONDS).done)
        assessor, futures = self.project.assessor(), []
        for job, resolution in sorted(ready, key=lambda pair: self._turn(pair[0], is_checked)):
            if resolution in obstacles:
                self._store_obstacle(job, obstacles[resolution])
                continue
            self.progress.expect(1)
            work = (job, source, resolution, checked, waits, assessor.criterion(job.case))
            futures.append(self.pool.submit(self._do, *work))
        return futures

    def _turn(self, job: Job, is_checked: bool) -> tuple[bool, float]:
        """The longest first, except that Inductor's cases wait for the checkup's head start."""
        uses_inductor = job.case.traits.uses_inductor
        stored = job.result.evidence.ending.seconds if job.result.evidence else None
        guess = _USUAL_SECONDS * (2 if uses_inductor else 1)
        return uses_inductor and not is_checked, -(stored or self._seconds.get(job.case.id, guess))

    def _check_up(self, cell: Cell, source: Source, plain: Environment) -> Checked:
        def run(stage: Stage, script: str) -> ScriptRun:
            with self.gpus.turn(cell) as gpus:
                return run_attempt(replace(stage, gpus=gpus), script)

        limits = Limits(CHECKUP_SECONDS, memory=0, declared_seconds=CHECKUP_SECONDS)
        conditions = conditions_for(source.resolve(()), source.backend.host(self.gpus.first(cell)))
        stage = Stage(source.backend, plain, limits)
        return check_up(stage, conditions, cache_root() / "checkups", run)

    def _head_start(
        self, case: Case, checked: Future[Checked], waits: bool
    ) -> CompilerCache | None:
        if self.allowance.cold or case.traits.inspects_toolchain or case.variables:
            return None
        compiles = case.compiles or case.traits.compiles
        is_wanted = compiles and (checked.done() or (waits and case.traits.uses_inductor))
        return checked.result().compiler_cache if is_wanted else None

    def _do(
        self,
        job: Job,
        source: Source,
        resolution: Resolution,
        checked: Future[Checked],
        waits: bool,
        criterion: Criterion,
    ) -> None:
        case, cell = job.case, job.trial.cell
        conditions = conditions_for(resolution, source.backend.host(self.gpus.first(cell)))
        limits = self.allowance.limits_for(case)
        limits = replace(limits, isolated_retry=starts_patient(job.result, conditions, limits))
        compiler_cache = self._head_start(case, checked, waits)
        while True:
            try:
                # Asked for again, in case an earlier attempt altered it.
                environment = source.environment(resolution)
            except Unavailable as failure:
                self._store_obstacle(job, failure)
                return
            # Distributed scripts share a default port, so they have the machine to themselves.
            with self.gpus.turn(cell, limits.isolated_retry, case.traits.distributed) as gpus:
                stage = Stage(
                    *(source.backend, environment, limits, gpus),
                    network=self.supply.mirrors if case.network else None,
                    arguments=case.arguments,
                    variables=case.variables,
                    compiler_cache=compiler_cache,
                    compile_backend=job.compile_backend,
                )
                watched = [*map(package_name, job.requirements), *case.modules]
                attempt = run_attempt(stage, case.source, watched)
            observation = _observation(job, conditions, checked.result().smoke_test, stage, attempt)
            self._store_observation(observation, job, criterion)
            if not needs_isolated_retry(observation):
                return
            self.progress.expect(1)
            limits = replace(limits, isolated_retry=True)

    def _store_observation(self, observation: Attempt, job: Job, criterion: Criterion) -> None:
        judgement = judge(observation, job.case, criterion)
        trial, seconds = observation.trial, observation.ending.seconds
        if backend := job.compile_backend:
            self.project.store.add(StageAttempt(observation.time, backend, observation))
            trial = replace(trial, case=f"{trial.case} (backend {backend})")
        else:
            self.project.store.add(observation)
            self._seconds[trial.case] = seconds
            if judgement.outcome is Outcome.ERROR:
                self.errors[trial] = judgement.reason
        self.attempts += 1
        self.progress.finished(trial, judgement.outcome, judgement.reason, seconds)
        _stop_if_disk_is_full(observation.host_fault)

    def _store_obstacle(self, job: Job, failure: Unavailable) -> None:
        result, detail = job.result, anonymous(str(failure))
        if failure.kind is SetupFailureKind.SETUP_FAILED:
            self.errors[job.trial] = detail
        elif result.attempts:
            return
        if detail not in (result.reason, result.later_error):
            self.project.store.add(job.failure(failure.kind, detail))
        _stop_if_disk_is_full(detail)


def _stop_if_disk_is_full(fault: str) -> None:
    if DISK_FULL in fault or "No space left on device" in fault:
        raise HostError("The disk is full. Free some space and run again: results are kept.")


def _prepare(source: Source) -> None:
    try:
        source.backend.prepare()
    except NotPrepared as error:
        raise Unavailable(SetupFailureKind.SETUP_FAILED, str(error).rstrip(".")) from None


def _observation(
    job: Job, conditions: Conditions, smoke_test: SmokeTest, stage: Stage, attempt: ScriptRun
) -> Attempt:
    return Attempt(
        id=secrets.token_hex(8),
        time=now(),
        trial=job.trial,
        script=job.case.digest,
        requirements=job.requirements,
        conditions=conditions,
        smoke_test=smoke_test,
        limits=stage.limits,
        hash_seed=attempt.hash_seed,
        ending=attempt.ending,
        probe=attempt.probe,
        log=attempt.log,
        host_fault=attempt.fault,
        driver=stage.gpus[0].driver if stage.gpus else "",
        had_compiler_cache=bool(stage.compiler_cache),
    )

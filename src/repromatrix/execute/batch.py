"""Carries out some jobs of one cell: resolves and installs their packages, and runs each."""

import secrets
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial

from repromatrix.backends.protocol import DISK_FULL
from repromatrix.environments.environment import ALTERED, NoRoomYet, Unavailable
from repromatrix.execute.attempt import CompilerCache, ScriptSetup, run_script
from repromatrix.execute.machine import Machine
from repromatrix.execute.queue import Priority, WorkQueue
from repromatrix.execute.smoke_test import SmokeTester
from repromatrix.judge.faults import involves_toolchain
from repromatrix.model.case import package_name
from repromatrix.model.errors import HostError
from repromatrix.model.records import (
    Attempt,
    Resolution,
    SetupFailure,
    SmokeTest,
    StageAttempt,
    now,
)
from repromatrix.privacy import anonymous
from repromatrix.schedule.job import Job, Purpose

_DOING = {
    Purpose.SWEEP: "Measuring",
    Purpose.SEARCH: "Measuring",
    Purpose.CONFIRM: "Confirming changes in",
    Purpose.STAGE: "Trying other compile backends in",
}
# Lower values start first. Every attempt of a cell waits for its smoke test.
_SMOKE_TEST_PRIORITY = (0,)
_USUAL_SECONDS = 5.0


@dataclass(frozen=True)
class Finished:
    job: Job
    # None if a stored result was reused.
    record: Attempt | StageAttempt | SetupFailure | None


# What a batch tells the executor. None only says that the batch has moved on.
Event = Finished | BaseException | None


class Batch:
    def __init__(
        self,
        jobs: list[Job],
        machine: Machine,
        tester: SmokeTester,
        queue: WorkQueue,
        tell: Callable[[Event], None],
    ) -> None:
        self.source = tester.source
        self.unfinished = sorted(jobs, key=_priority)
        self.is_installing = True
        self.is_over = False
        self._machine = machine
        self._tester = tester
        self._queue = queue
        self._tell = tell
        self._smoke_test = SmokeTest()

    def run(self, spare: int) -> None:
        """Its install evicts none of the last `spare` builds. If it would have to, nothing runs."""
        try:
            if resolved := {job: one for job in self.unfinished[:] if (one := self._resolve(job))}:
                self._run_resolved(resolved, spare)
        except NoRoomYet:
            pass
        except Exception as error:
            self._tell(error)
        self.is_over = True
        self._tell(None)

    def _resolve(self, job: Job) -> Resolution | None:
        """None if that finishes the job: it cannot run, or a stored result will do."""
        try:
            resolution = self._machine.resolve(job)
        except Unavailable as failure:
            self._fail(job, failure)
            return None
        if job.can_reuse(self._machine.conditions(job, resolution)):
            self._finish(job, None)
            return None
        return resolution

    def _run_resolved(self, resolved: dict[Job, Resolution], spare: int) -> None:
        with ExitStack() as stack:
            try:
                self._lease(stack, spare)
                test = self._queue.submit(_SMOKE_TEST_PRIORITY, self._tester.smoke_test)
                self._smoke_test = test.result()
            except Unavailable as failure:
                for job in resolved:
                    self._fail(job, failure)
            else:
                wait(list(self._queue_attempts(resolved)))

    def _lease(self, stack: ExitStack, spare: int) -> None:
        """Installs the cell's torch, and keeps it from eviction until the stack is closed."""
        machine, progress, backend = self._machine, self._machine.progress, self.source.backend
        progress.note(machine.backends.safety_note(backend))
        for job in self.unfinished:
            if job.case.network and backend.is_confined:
                progress.note(f"{job.case.id} asks for the network, and gets it.")
            for cell in filter(machine.can_provide, job.keep_installed):
                machine.source(cell).renew()
        if spare:
            # Other batches are running, and this must not slow an attempt that has to be alone.
            with machine.locks.turn_to_run(alone=False):
                stack.enter_context(self.source.lease(spare))
        else:
            stack.enter_context(self.source.lease())
        first = self.unfinished[0]
        progress.doing(f"{_DOING[first.purpose]} {first.cell.id}")
        if not any(job.requirements for job in self.unfinished):
            self._done_installing()

    def _queue_attempts(self, resolved: dict[Job, Resolution]) -> Iterator[Future[None]]:
        """Those that get the compiler cache are queued only once the compile test has made it."""
        conditions = self._machine.conditions
        later = [job for job in resolved if job.gets_compiler_cache(conditions(job, resolved[job]))]
        if later:
            compile_test = self._queue.submit((1, later[0].cell.order), self._tester.compile_test)
        # Those with no dependencies sort first, and need no download.
        for requirements in sorted({job.requirements for job in resolved}):
            jobs = [job for job in resolved if job.requirements == requirements]
            resolution = resolved[jobs[0]]
            if self._install_dependencies(resolution, jobs):
                yield from (self._submit(job, resolution, None) for job in jobs if job not in later)
        self._done_installing()
        if later:
            cache = compile_test.result().compiler_cache
            yield from (self._submit(j, resolved[j], cache) for j in later if j in self.unfinished)

    def _install_dependencies(self, resolution: Resolution, jobs: list[Job]) -> bool:
        try:
            with self._machine.locks.turn_to_run(alone=False):
                self.source.environment(resolution)
        except Unavailable as failure:
            for job in jobs:
                self._fail(job, failure)
            return False
        return True

    def _done_installing(self) -> None:
        """Installs take turns, so the next cell's should not start before this."""
        self.is_installing = False
        self._tell(None)

    def _submit(
        self, job: Job, resolution: Resolution, cache: CompilerCache | None
    ) -> Future[None]:
        future = self._queue.submit(
            _priority(job), partial(self._carry_out, job, resolution, cache)
        )
        future.add_done_callback(self._tell_if_it_raised)
        return future

    def _tell_if_it_raised(self, future: Future[None]) -> None:
        if error := future.exception():
            self._tell(error)

    def _carry_out(self, job: Job, resolution: Resolution, cache: CompilerCache | None) -> None:
        try:
            attempt = self._attempt(job, resolution, cache)
            if attempt.host_fault == ALTERED:
                # The edit may have been another script's, which only running alone can show.
                attempt = self._attempt(job, resolution, cache, alone=True)
            backend = job.compile_backend
            record = StageAttempt(attempt.time, backend, attempt) if backend else attempt
            self._machine.store.add(record)
            self._finish(job, record)
            _stop_if_disk_is_full(attempt.host_fault)
        except Unavailable as failure:
            self._fail(job, failure)

    def _attempt(
        self, job: Job, resolution: Resolution, cache: CompilerCache | None, alone: bool = False
    ) -> Attempt:
        case, conditions = job.case, self._machine.conditions(job, resolution)
        limits = job.limits(conditions)
        # Distributed scripts share a default port, so they have the machine to themselves.
        with self._machine.gpus.turn(
            job.cell, alone or limits.isolated_retry, case.traits.distributed
        ) as gpus:
            setup = ScriptSetup(
                self.source.backend,
                # Asked for again, in case an earlier attempt altered it.
                self.source.environment(resolution),
                limits,
                gpus,
                network=self._machine.mirrors if case.network else None,
                arguments=case.arguments,
                variables=case.variables,
                compiler_cache=cache,
                compile_backend=job.compile_backend,
            )
            watched = [*map(package_name, job.requirements), *case.modules]
            run = run_script(setup, case.source, watched)
        attempt = Attempt(
            id=secrets.token_hex(8),
            time=now(),
            trial=job.trial,
            script=case.digest,
            requirements=job.requirements,
            conditions=conditions,
            smoke_test=self._smoke_test,
            limits=limits,
            hash_seed=run.hash_seed,
            ending=run.ending,
            probe=run.probe,
            log=run.log,
            host_fault=run.fault,
            driver=gpus[0].driver if gpus else "",
            had_compiler_cache=bool(cache),
            cold=job.is_cold(conditions),
        )
        if not involves_toolchain(attempt):
            return attempt
        # Only a trivial compile can tell whether this is the bug, or a broken compiler.
        fault = self._tester.compile_test().fault
        return replace(attempt, smoke_test=replace(attempt.smoke_test, toolchain_fault=fault))

    def _fail(self, job: Job, error: Unavailable) -> None:
        failure = job.failure(error.kind, anonymous(str(error)))
        if job.adds_to_result(failure):
            self._machine.store.add(failure)
        self._finish(job, failure)
        _stop_if_disk_is_full(failure.detail)

    def _finish(self, job: Job, record: Attempt | StageAttempt | SetupFailure | None) -> None:
        self.unfinished.remove(job)
        self._tell(Finished(job, record))


def _priority(job: Job) -> Priority:
    """Older versions first, for their verdicts. In a cell, the longest first, to end together."""
    evidence = job.result.evidence
    return 1, job.cell.order, -(evidence.ending.seconds if evidence else _USUAL_SECONDS)


def _stop_if_disk_is_full(fault: str) -> None:
    if DISK_FULL in fault or "No space left on device" in fault:
        raise HostError("The disk is full. Free some space and run again: results are kept.")

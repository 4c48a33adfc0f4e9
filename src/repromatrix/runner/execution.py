"""A run under way: it measures what is owed, and confirms changes."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

from repromatrix.analysis.results import ruled_out
from repromatrix.model.cell import Cell, Trial
from repromatrix.runner.bench import Bench
from repromatrix.runner.run import Run
from repromatrix.runner.work import Job, owed_confirmations

_MAX_CONFIRMATION_ROUNDS = 40


class Execution:
    def __init__(self, run: Run, bench: Bench, installer: ThreadPoolExecutor) -> None:
        self.run = run
        self.bench = bench
        self.reused = 0
        # What this run has measured, reused or failed to.
        self.visited: set[Trial] = set()
        self._installer = installer
        self._installing: dict[Cell, Future[None]] = {}
        self._cautions: set[str] = set()

    def measure(self, jobs: list[Job], upcoming: Iterable[Job] = ()) -> None:
        """`jobs` are of one cell. The cell of `upcoming` is installed while they run."""
        if jobs and (installing := self._installing.pop(jobs[0].trial.cell, None)):
            if not installing.done():
                self.run.progress.doing(f"Waiting for torch {jobs[0].result.torch} to install")
            installing.result()
        pending = []
        for job in jobs:
            self.visited.add(job.trial)
            if ruled_out(job.case, job.trial):
                continue
            if resolution := self.bench.resolve(self.run.source(job), job):
                if self.run.can_reuse(job, resolution):
                    self.reused += 1
                else:
                    pending.append(job)
        self.carry_out(pending, "Measuring", lambda: self._install_early(list(upcoming)))

    def _install_early(self, jobs: list[Job]) -> None:
        jobs = [job for job in jobs if not job.case.nvcc]
        if jobs and self.run.options.jobs > 1 and jobs[0].trial.cell not in self._installing:
            source = self.run.source(jobs[0])
            if not source.is_at_hand():
                installing = self._installer.submit(self.bench.install_early, source, jobs)
                self._installing[jobs[0].trial.cell] = installing

    def confirm(self, up_to: str | None = None) -> bool:
        """Repeats the sides of each change, until they agree or the change has gone.

        Returns whether it made any attempt.
        """
        run, bench = self.run, self.bench
        attempts_at_first = bench.attempts
        # A bound, since records dated in the future would hide each new attempt.
        for _ in range(_MAX_CONFIRMATION_ROUNDS if run.options.confirm else 0):
            owed: dict[Cell, list[Job]] = defaultdict(list)
            sides = owed_confirmations(run.project.verdicts(), up_to)
            for (trial, platform), jobs in sides.items():
                is_ours = platform == run.platform and run.plan.has(trial.cell)
                if is_ours and trial not in bench.errors:
                    # A few at a time: one disagreement can make the rest needless.
                    owed[trial.cell] += jobs[: max(4, run.options.jobs)]
            attempts_before = bench.attempts
            # Newest first: that is the one most surely still installed.
            for cell in sorted(owed, key=lambda cell: cell.order, reverse=True):
                self.carry_out(owed[cell], "Confirming changes in")
            if bench.attempts == attempts_before:
                break
        return bench.attempts > attempts_at_first

    def carry_out(
        self, jobs: list[Job], purpose: str, meanwhile: Callable[[], None] = lambda: None
    ) -> None:
        for needs_nvcc in (False, True):
            if part := [job for job in jobs if job.case.nvcc == needs_nvcc]:
                source = self.run.source(part[0])
                self.caution(self.run.backends.caution(source.backend))
                for job in part:
                    if job.case.network and source.backend.is_confined:
                        self.caution(f"{job.case.id} asks for the network, and gets it.")
                self.bench.carry_out(source, part, purpose, meanwhile)

    def caution(self, text: str) -> None:
        if text not in self._cautions:
            self._cautions.add(text)
            self.run.progress.note(text)


@contextmanager
def executing(run: Run) -> Iterator[Execution]:
    options, main = run.options, run.backends.main
    with ThreadPoolExecutor(options.jobs) as pool, ThreadPoolExecutor(1) as installer:
        bench = Bench(
            run.project, run.gpus, run.supply, options.allowance, pool, options.jobs, run.progress
        )
        try:
            yield Execution(run, bench, installer)
            if main.host().image or not main.is_confined:
                run.supply.cache.trim()
        except BaseException:
            run.supply.locks.cancel()
            run.backends.cancel()
            pool.shutdown(cancel_futures=True)
            raise

"""A run from start to end: plan it, measure it, write the report, and sum it up.

`run`, `try`, `test` and `ci changed` differ only in their project and in what they print. To build
another command on it, open a `Project`, make a `Run`, and call `measure` with a strategy.
"""

import time
from pathlib import Path

from repromatrix.analysis.trials import ruled_out
from repromatrix.commands.gate import Gate
from repromatrix.commands.planning import NO_CELLS, plan_run
from repromatrix.commands.preview import describe_installs, preview_document
from repromatrix.commands.project import Project
from repromatrix.commands.request import REPRODUCES, Request
from repromatrix.execute.progress import Progress
from repromatrix.model.reason import Code
from repromatrix.model.verdict import MEASURED, SHOWS_BUG, Outcome, Result
from repromatrix.report.document import Document
from repromatrix.report.reasons import describe_reason
from repromatrix.schedule.strategies import Strategy, follow_sweep
from repromatrix.schedule.sweep import planned_jobs


class Run:
    """The constructor chooses the cells and checks the input. Only `measure` installs or stores."""

    def __init__(self, project: Project, request: Request, progress: Progress) -> None:
        self.project, self.request = project, request
        self.started = time.monotonic()
        # The overview page, once it is written.
        self.report: Path | None = None
        # The result of each planned trial, once they are measured.
        self.results: list[Result] = []
        if request.writes_report and not request.is_dry:
            project.check_reports()
        self._gate = Gate(request, project.baseline)
        self.runner, self.remarks = plan_run(
            project,
            request.selection,
            request.backend,
            request.options,
            progress,
            may_pull=not request.is_dry,
        )
        self.plan = self.runner.state.plan
        # Mistakes in the input. The rest still runs.
        self.problems = [*project.selected.problems.values(), *self.remarks.problems]
        if not (self.plan.cells or self.problems):
            self.problems = [NO_CELLS]

    def installs(self) -> list[str]:
        """Sentences on what the run will download, and on how its scripts are confined."""
        return [] if self.request.confirm_only else list(describe_installs(self.runner))

    def preview(self, strategy: Strategy = follow_sweep) -> Document:
        """What `measure` would do. The run cannot be measured afterwards."""
        document = preview_document(self.runner, strategy, self.request.confirm_only)
        left_out = [{"id": name, "reason": why} for name, why in self.remarks.left_out.items()]
        return document | {"left_out": left_out, "problems": self.problems}

    def measure(self, strategy: Strategy = follow_sweep) -> None:
        """Makes one attempt of each planned trial, and then those that the strategy asks for."""
        self.runner.run_plan(self.request.confirm_only, strategy)
        self.results = [job.result for job in planned_jobs(self.runner.state)]
        if self.request.writes_report:
            self.project.end_run()
            self.report = self.project.write_report()

    @property
    def has_measured(self) -> bool:
        return any(result.outcome in MEASURED for result in self.results)

    def blocked_cells(self) -> dict[str, str]:
        """For each cell in which this machine could not run a case, the reason."""
        cases, on_cpu = self.project.selected.cases, self.plan.options.on_cpu
        return {
            result.trial.cell.id: describe_reason(result.reason)
            for result in self.results
            if result.outcome is Outcome.NOT_RUN
            and not (result.attempts or ruled_out(cases[result.trial.case], result.trial, on_cpu))
        }

    def cases_without_gpu(self) -> set[str]:
        """The cases that ran nowhere because they need a GPU."""
        waiting = {one.trial.case for one in self.results if one.reason.code is Code.NEEDS_GPU}
        return waiting - {one.trial.case for one in self.results if one.attempts}

    def failures(self) -> dict[str, str]:
        """Returns all that meets a condition of --fail-on, each with its reason.

        Only this run's cells count, so that a version which is no longer supported fails nothing.
        """
        showing = self.results if REPRODUCES in self.request.fail_on else []
        news = self._gate.news(self.project.verdicts()) if self._gate.baseline else {}
        return news | {
            f"{one.trial.label} in {one.trial.cell.id}": one.outcome
            for one in showing
            if one.outcome in SHOWS_BUG
        }

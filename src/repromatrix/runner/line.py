"""One case along torch versions, with its Python, device and `vary` versions held."""

from contextlib import suppress
from dataclasses import dataclass

from repromatrix.matrix.catalog import Impossible
from repromatrix.model.case import Case
from repromatrix.model.cell import Cell, Pins
from repromatrix.model.verdict import History, Outcome, Verdict
from repromatrix.runner.execution import Execution
from repromatrix.runner.work import Job


@dataclass(frozen=True)
class Line:
    execution: Execution
    case: Case
    python: str
    # The first that a version has is taken.
    builds: tuple[str, ...]
    vary: Pins

    @property
    def device(self) -> str:
        return "cpu" if self.builds[0] == "cpu" else "cuda"

    def cell(self, version: str) -> Cell | None:
        """None if the case cannot be run on this version."""
        run = self.execution.run
        for build in self.builds:
            cuda = run.catalog.default_cuda(version) if build == "default" else build
            cell = Cell(version, self.python, cuda)
            with suppress(Impossible):
                run.admit(cell)
                return None if self.case.unmet_requirement(cell) else cell
        return None

    def job(self, version: str) -> Job:
        run, cell = self.execution.run, self.cell(version)
        assert cell, "only a version that has a cell is asked for"
        assessor = run.project.assessor()
        results = assessor.results(self.case, assessor.criterion(self.case), [(cell, run.platform)])
        return Job(self.case, next(result for result in results if result.trial.vary == self.vary))

    def history(self, verdict: Verdict) -> History | None:
        histories = {(h.platform, h.device, h.python, h.vary): h for h in verdict.histories}
        return histories.get((self.execution.run.platform, self.device, self.python, self.vary))

    def known(self, history: History | None, stored: bool = True) -> dict[str, Outcome]:
        """What failed on our side in an earlier run counts as untried."""
        ours = (self.case.id, self.vary, self.python, self.device)
        visited = {
            trial.cell.torch
            for trial in self.execution.visited
            if (trial.case, trial.vary, trial.cell.python, trial.cell.device) == ours
        }
        known = dict.fromkeys(visited, Outcome.NOT_RUN)
        for point in history.points if history else ():
            if point.torch in visited or (stored and point.was_tried):
                known[point.torch] = point.outcome
        return known

    def at_hand(self, versions: list[str]) -> set[str]:
        plan = self.execution.run.plan
        cells = filter(None, map(self.cell, versions))
        return {cell.torch for cell in cells if plan.source(cell, self.case).is_at_hand()}

    def hold_sides(self, history: History) -> None:
        """So that they can be confirmed, and are not evicted before then."""
        run = self.execution.run
        unconfirmed = [change for change in history.changes if not change.confirmed]
        for side in (side for change in unconfirmed for side in (change.before, change.after)):
            if side.is_installable:
                with suppress(Impossible):
                    run.admit(side.trial.cell)
                    run.plan.source(side.trial.cell, self.case).renew()

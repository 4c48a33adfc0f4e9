"""What a search holds fixed while it moves along torch versions."""

from dataclasses import dataclass, replace

from repromatrix.analysis.timeline import Timeline
from repromatrix.model.case import Case
from repromatrix.model.cell import Cell, Pins, Trial
from repromatrix.model.verdict import Outcome
from repromatrix.schedule.job import Job, Purpose
from repromatrix.schedule.state import RunState


@dataclass(frozen=True)
class SearchTarget:
    """One case along torch versions, with its Python, device and `vary` versions held."""

    case: Case
    python: str
    # CUDA builds, "cpu", "default" or "auto". The first that a version has is taken.
    builds: tuple[str, ...]
    vary: Pins

    @property
    def device(self) -> str:
        return "cpu" if self.builds[0] == "cpu" else "cuda"

    def holds(self, trial: Trial) -> bool:
        ours = (self.case.id, self.vary, self.python, self.device)
        return (trial.case, trial.vary, trial.cell.python, trial.cell.device) == ours

    def cell(self, state: RunState, version: str) -> Cell | None:
        """None if the case cannot be run on this version."""
        for build in self.builds:
            cell = Cell(version, self.python, state.inventory.concrete_build(build, version))
            if state.inventory.can_provide(cell):
                return None if self.case.unmet_requirement(cell) else cell
        return None

    def cells(self, state: RunState, versions: list[str]) -> dict[str, Cell]:
        """For each of these versions that the case can be run on."""
        return {version: cell for version in versions if (cell := self.cell(state, version))}

    def timeline(self, state: RunState) -> Timeline | None:
        ours = (state.plan.platform, self.device, self.python, self.vary)
        for timeline in state.results.verdict(self.case).timelines:
            if (timeline.platform, timeline.device, timeline.python, timeline.vary) == ours:
                return timeline
        return None

    def outcomes(self, state: RunState, with_stored: bool = True) -> dict[str, Outcome]:
        """Of each version that was tried. One that failed on our side in an earlier run was not."""
        visited = {trial.cell.torch for trial in state.visited if self.holds(trial)}
        outcomes = dict.fromkeys(visited, Outcome.NOT_RUN)
        timeline = self.timeline(state)
        for point in timeline.points if timeline else ():
            if point.torch in visited or (with_stored and point.was_tried):
                outcomes[point.torch] = point.outcome
        return outcomes

    def job(self, state: RunState, cell: Cell) -> Job:
        timeline = self.timeline(state)
        still_to_confirm = tuple(
            side.trial.cell
            for change in (timeline.changes if timeline else ())
            for side in (change.before, change.after)
            if not change.confirmed and side.is_installable
        )
        job = state.job(self.case, Trial(self.case.id, cell, self.vary), Purpose.SEARCH)
        return replace(job, keep_installed=still_to_confirm)


def installed_versions(state: RunState, cells: dict[str, Cell]) -> set[str]:
    return {version for version, cell in cells.items() if state.inventory.is_installed(cell)}

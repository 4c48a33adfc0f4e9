"""The step after measuring: which cells to measure again, to confirm or narrow a change."""

from collections.abc import Iterator

from repromatrix.analysis.bridge import needed_measurements
from repromatrix.model.cell import Cell, Channel, channel_of, torch_order
from repromatrix.model.verdict import Verdict
from repromatrix.schedule.search import next_to_narrow

_NIGHTLIES_ON_INDEX = 60


def cells_to_confirm(verdicts: list[Verdict]) -> list[Cell]:
    cells = set()
    for verdict in verdicts:
        cells |= {*_cells_in_doubt(verdict), *_cells_to_narrow(verdict)}
    return sorted(cells, key=lambda cell: cell.order)


def _cells_in_doubt(verdict: Verdict) -> Iterator[Cell]:
    results = {(result.trial, result.platform): result for result in verdict.results}
    for need in needed_measurements(verdict):
        result = results.get((need.trial, need.platform))
        if not (result and result.attempts) or result.is_installable:
            yield need.trial.cell


def _cells_to_narrow(verdict: Verdict) -> Iterator[Cell]:
    """The sides of each change with an untried version between that can still be installed."""
    known = sorted(verdict.releases, key=torch_order)
    gone = [v for v in known if channel_of(v) is Channel.NIGHTLY][:-_NIGHTLIES_ON_INDEX]
    for timeline in verdict.histories:
        tried = {point.torch: point.outcome for point in timeline.points if point.was_tried}
        versions = sorted(set(known).difference(gone).union(tried), key=torch_order)
        for change in timeline.changes:
            sides = (change.before, change.after)
            first, last = (versions.index(side.torch) for side in sides)
            if not change.exact and next_to_narrow(versions[first : last + 1], tried, ()):
                yield from (side.trial.cell for side in sides if side.is_installable)

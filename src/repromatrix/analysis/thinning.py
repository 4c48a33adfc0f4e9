"""Which nightlies the store can forget without changing a verdict."""

from collections.abc import Iterator

from repromatrix.model.cell import torch_order
from repromatrix.model.verdict import CONCLUSIVE, Outcome, Verdict


def forgettable(verdicts: list[Verdict], keep_newest: int) -> set[str]:
    versions = {result.torch for verdict in verdicts for result in verdict.results}
    nightlies = sorted((v for v in versions if torch_order(v).is_devrelease), key=torch_order)
    needed = {version for verdict in verdicts for version in _needed(verdict)}
    return set(nightlies[: max(0, len(nightlies) - keep_newest)]) - needed


def _needed(verdict: Verdict) -> Iterator[str]:
    # With no symptom declared, the failure there is the symptom.
    yield verdict.case.reported
    # One flaky result raises the attempts that every change of the case needs.
    yield from (result.torch for result in verdict.results if result.outcome is Outcome.FLAKY)
    for history in verdict.histories:
        yield from (side.torch for one in history.changes for side in (one.before, one.after))
        # The newest decides the status, and the oldest may be the only sighting of the bug.
        for outcome in (*CONCLUSIVE, Outcome.FAILS_DIFFERENTLY):
            alike = [point.torch for point in history.points if point.outcome is outcome]
            yield from alike[:1] + alike[-1:]

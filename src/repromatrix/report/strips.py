"""A history as a row of marks, one for each torch version, or as spans of versions."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from repromatrix.model.cell import Channel, channel_of, minor_of
from repromatrix.model.verdict import ABOUT_THE_BUG, Change, History, Outcome, Result, Verdict
from repromatrix.report.vocabulary import SYMBOLS, torch_versions

STALE_SYMBOL = "↻"
# Short, since the overview has tens of thousands of marks.
OUTCOME_CLASSES = dict(zip(Outcome, "rpfdune", strict=True))


@dataclass(frozen=True)
class Column:
    # Empty for a gap: the minors between two columns, which no cell has.
    torch: str
    title: str

    @property
    def label(self) -> str:
        release, _, date = self.torch.partition(".dev")
        return f"dev {date[4:6]}-{date[6:]}" if len(date) == 8 else release.partition("+")[0]


@dataclass(frozen=True)
class Span:
    # None for a gap.
    outcome: Outcome | None
    versions: str
    # The change that it starts with.
    change: Change | None = None


def gap_between(before: str, after: str) -> str:
    (major, low), (next_major, high) = minor_of(before), minor_of(after)
    if major != next_major or high - low < 2:
        return ""
    return f"{major}.{low + 1}" + (f" to {major}.{high - 1}" if high - low > 2 else "")


def columns_for(versions: list[str]) -> list[Column]:
    columns = []
    for before, version in zip([None, *versions], versions, strict=False):
        if gap := before and gap_between(before, version):
            columns.append(Column("", f"{gap} not tested"))
        columns.append(Column(version, version))
    return columns


def notable_versions(verdicts: list[Verdict]) -> list[str]:
    """All but the nightlies on which nothing happened, of which a year leaves hundreds."""
    versions = torch_versions(verdicts)
    nightlies = [v for v in versions if channel_of(v) is Channel.NIGHTLY and ".dev" in v]
    histories = [history for verdict in verdicts for history in verdict.histories]
    sides = {side.torch for h in histories for c in h.changes for side in (c.before, c.after)}
    quiet = set(nightlies[:-1]) - sides - set(map(_newest_telling, histories))
    return [version for version in versions if version not in quiet]


def _newest_telling(history: History) -> str | None:
    return next((p.torch for p in reversed(history.points) if p.outcome in ABOUT_THE_BUG), None)


def look_of(result: Result | None, change: Change | None = None) -> tuple[str, str]:
    """A mark's CSS classes and symbol. `change` is one that arrives at this result."""
    if result and result.stale:
        return "s", STALE_SYMBOL
    outcome = result.outcome if result else Outcome.NOT_RUN
    classes = OUTCOME_CLASSES[outcome]
    if change:
        classes += " change" + " inexact" * (not change.exact)
        classes += " unconfirmed" * (not change.is_firm)
    return classes, SYMBOLS[outcome]


def marks_of(history: History | None, columns: Iterable[Column]) -> Iterator[tuple[str, str, str]]:
    """Classes, symbol and title."""
    points = {point.torch: point for point in history.points} if history else {}
    changes = {change.after.torch: change for change in history.changes} if history else {}
    for column in columns:
        if column.torch:
            yield *look_of(points.get(column.torch), changes.get(column.torch)), column.title
        else:
            yield "gap", "", column.title


def spans_of(history: History) -> list[Span]:
    """Runs of one outcome. None bridges a minor that was not tested."""
    changes = {change.after.torch: change for change in history.changes}
    runs: list[list[Result] | str] = []
    for before, point in itertools.pairwise([None, *history.points]):
        assert point
        if gap := before and gap_between(before.torch, point.torch):
            runs.append(gap)
        if runs and isinstance(runs[-1], list) and runs[-1][0].outcome is point.outcome:
            runs[-1].append(point)
        else:
            runs.append([point])
    return [
        Span(None, run)
        if isinstance(run, str)
        else Span(run[0].outcome, _range(run), changes.get(run[0].torch))
        for run in runs
    ]


def _range(run: list[Result]) -> str:
    return run[0].torch if len(run) == 1 else f"{run[0].torch} to {run[-1].torch}"


def spans_in_words(history: History) -> str:
    return "; ".join(
        f"{span.versions} {span.outcome or 'not tested'}" for span in spans_of(history)
    )

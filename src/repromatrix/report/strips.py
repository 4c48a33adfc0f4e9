"""A timeline as a row of marks, one for each version, or as spans of versions."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from repromatrix.analysis.changes import Change
from repromatrix.analysis.timeline import Timeline
from repromatrix.analysis.verdict import Verdict
from repromatrix.model.text import count
from repromatrix.model.verdict import ABOUT_THE_BUG, Outcome, Result
from repromatrix.model.version import AxisVersion, LibraryVersion
from repromatrix.report.labels import SYMBOLS
from repromatrix.report.wording import runs_of

STALE_SYMBOL = "↻"
# Short, since the overview has tens of thousands of marks.
OUTCOME_CLASSES = dict(zip(Outcome, "rpfdune", strict=True))


@dataclass(frozen=True)
class Column:
    # None for a gap: the minors between two columns, which no cell has.
    version: AxisVersion | None
    title: str

    @property
    def label(self) -> str:
        release, _, date = self.title.rpartition(" ")[2].partition(".dev")
        return f"dev {date[4:6]}-{date[6:]}" if len(date) == 8 else release.partition("+")[0]


@dataclass(frozen=True)
class Span:
    versions: str
    words: str
    symbol: str
    # Its CSS classes.
    look: str
    results: Sequence[Result] = ()


def gap_between(before: AxisVersion, after: AxisVersion) -> str:
    (major, low), (next_major, high) = before.minor, after.minor
    if major != next_major or high - low < 2:
        return ""
    if isinstance(before, LibraryVersion):
        return count(high - low - 1, "version")
    return f"{major}.{low + 1}" + (f" to {major}.{high - 1}" if high - low > 2 else "")


def columns_for(versions: list[AxisVersion]) -> list[Column]:
    columns = []
    for before, version in zip([None, *versions], versions, strict=False):
        if gap := before and gap_between(before, version):
            columns.append(Column(None, f"{gap} not tested"))
        columns.append(Column(version, version))
    return columns


def axis_versions(verdicts: Iterable[Verdict]) -> list[AxisVersion]:
    """The versions that have a result: torch's, or a library's in a search along it."""
    return sorted({result.version for verdict in verdicts for result in verdict.results})


def notable_versions(verdicts: list[Verdict]) -> list[AxisVersion]:
    """Leaves out the nightlies on which nothing happened, of which a year has hundreds."""
    versions = axis_versions(verdicts)
    nightlies = [v for v in versions if v.is_on_main and ".dev" in v]
    timelines = [timeline for verdict in verdicts for timeline in verdict.timelines]
    sides = {side.version for one in timelines for change in one.changes for side in change.sides}
    quiet = set(nightlies[:-1]) - sides - set(map(_newest_with_a_verdict, timelines))
    return [version for version in versions if version not in quiet]


def fewer_versions(versions: list[AxisVersion], most: int) -> list[AxisVersion]:
    """Drops the oldest nightlies, and then the oldest of the others. The newest always stays."""
    nightlies = [version for version in versions if version.is_on_main]
    dropped = set(nightlies[:-1][: max(0, len(versions) - most)])
    return [version for version in versions if version not in dropped][-most:]


def _newest_with_a_verdict(timeline: Timeline) -> str | None:
    return next((p.version for p in reversed(timeline.points) if p.outcome in ABOUT_THE_BUG), None)


def look_of(result: Result, verdict: Verdict, change: Change | None = None) -> tuple[str, str]:
    """A mark's CSS classes and symbol. `change` is one that arrives at this result."""
    if result.stale:
        return "s", STALE_SYMBOL
    classes = [OUTCOME_CLASSES[result.outcome]]
    if verdict.is_doubtful_pass(result):
        classes.append("doubtful")
    if change:
        classes.append("change")
        if not change.exact:
            classes.append("inexact")
        if not change.firm:
            classes.append("unconfirmed")
    return " ".join(classes), SYMBOLS[result.outcome]


def marks_of(
    timeline: Timeline | None, verdict: Verdict, columns: Iterable[Column]
) -> Iterator[tuple[str, str, str]]:
    """Yields the CSS classes, the symbol and the title of each column's mark."""
    points = {point.version: point for point in timeline.points} if timeline else {}
    changes = {change.after.version: change for change in timeline.changes} if timeline else {}
    for column in columns:
        if column.version and column.version in points:
            yield (
                *look_of(points[column.version], verdict, changes.get(column.version)),
                column.title,
            )
        elif column.version:
            yield OUTCOME_CLASSES[Outcome.NOT_RUN], SYMBOLS[Outcome.NOT_RUN], column.title
        else:
            yield "gap", "", column.title


def spans_of(timeline: Timeline, verdict: Verdict) -> list[Span]:
    changes = {change.after.version: change for change in timeline.changes}
    runs = runs_of(timeline.points, lambda point: look_of(point, verdict))
    spans = []
    for before, run in zip([None, *runs], runs, strict=False):
        if before and (gap := gap_between(before[-1].version, run[0].version)):
            spans.append(Span(gap, "not tested", "", "gap"))
        words = run[0].outcome.replace("-", " ")
        if verdict.is_doubtful_pass(run[0]):
            words += ", in doubt"
        look, symbol = look_of(run[0], verdict, changes.get(run[0].version))
        spans.append(Span(first_to_last([one.version for one in run]), words, symbol, look, run))
    return spans


def first_to_last(versions: Sequence[str]) -> str:
    return " to ".join(dict.fromkeys([*versions[:1], *versions[-1:]]))


def spans_in_words(timeline: Timeline, verdict: Verdict) -> str:
    return "; ".join(f"{span.versions} {span.words}" for span in spans_of(timeline, verdict))

"""Verdicts as terminal tables. Users' text goes in as Text, so that it is never markup."""

import itertools

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from repromatrix.model.cell import Channel, channel_of, describe_pins
from repromatrix.model.verdict import Outcome, Verdict
from repromatrix.report.strips import notable_versions
from repromatrix.report.vocabulary import SYMBOLS, by_urgency, torch_versions

STYLES = {
    Outcome.REPRODUCES: "red",
    Outcome.PASSES: "green",
    Outcome.FLAKY: "magenta",
    Outcome.FAILS_DIFFERENTLY: "yellow",
    Outcome.UNSUPPORTED: "dim",
    Outcome.NOT_RUN: "dim",
    Outcome.ERROR: "bold red",
}
# With more versions than this, their names go below the table and the strip closes up.
_MAX_LABELLED = 4
# A longer strip would leave the verdicts no room, so nightlies are left out of it.
_MAX_MARKS = 40


def plain_table(*headers: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for header in headers:
        table.add_column(header, overflow="fold")
    return table


def verdict_table(verdicts: list[Verdict]) -> RenderableType:
    measured = torch_versions(verdicts)
    versions = measured if len(measured) <= _MAX_MARKS else _fewer_versions(verdicts)
    is_labelled = len(versions) <= _MAX_LABELLED and all(len(v) <= 8 for v in versions)
    table = plain_table("case", " ".join(versions) if is_labelled else "torch", "verdict")
    table.columns[1].no_wrap = True
    shown = set()
    for verdict in by_urgency(verdicts):
        points = verdict.histories[0].points if verdict.histories else verdict.results
        outcomes = {point.torch: point.outcome for point in points}
        strip = Text()
        marks = ((outcomes.get(version, Outcome.NOT_RUN), version) for version in versions)
        # One span for each run of an outcome, since rich is slow over each span.
        for outcome, run in itertools.groupby(marks, lambda mark: mark[0]):
            shown.add(outcome)
            widths = (len(version) + 1 if is_labelled else 1 for _, version in run)
            strip.append("".join(map(SYMBOLS[outcome].center, widths)), STYLES[outcome])
        table.add_row(Text(verdict.case.id), strip, Text(verdict.summary))

    legend = Text("  ").join(Text(f"{SYMBOLS[o]} {o}", STYLES[o]) for o in Outcome if o in shown)
    order = [] if is_labelled else [Text(f"torch, left to right: {' '.join(versions)}", "dim")]
    if left_out := len(measured) - len(versions):
        order.append(Text(f"nightlies left out: {left_out} (`status CASE` lists all)", "dim"))
    return Group(table, Text(), *order, legend)


def _fewer_versions(verdicts: list[Verdict]) -> list[str]:
    """Less the quiet nightlies, and then the oldest of the others. The newest always stays."""
    versions = notable_versions(verdicts)
    nightlies = [version for version in versions if channel_of(version) is Channel.NIGHTLY]
    dropped = set(nightlies[:-1][: max(0, len(versions) - _MAX_MARKS)])
    return [version for version in versions if version not in dropped]


def result_table(verdict: Verdict) -> RenderableType:
    table = plain_table("cell", "outcome", "reproduced", "reason")
    for result in verdict.results:
        name = f"{result.trial.cell.id} {describe_pins(result.trial.vary)}".strip()
        table.add_row(
            Text(name),
            Text(result.outcome, STYLES[result.outcome]),
            f"{result.reproduced} of {len(result.attempts)}" if result.attempts else "",
            Text(result.reason + (result.stage and f" [{result.stage}]")),
        )
    return table

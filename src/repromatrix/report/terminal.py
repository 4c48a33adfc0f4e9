"""Verdicts as terminal tables. Users' text goes in as Text, so that it is never markup."""

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from repromatrix.analysis.verdict import Verdict
from repromatrix.model.cell import describe_pins
from repromatrix.model.verdict import Outcome
from repromatrix.report.labels import SYMBOLS, by_urgency
from repromatrix.report.reasons import describe_result
from repromatrix.report.strips import axis_versions, fewer_versions, notable_versions
from repromatrix.report.summary import summarise
from repromatrix.report.wording import describe_stage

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
    measured = axis_versions(verdicts)
    versions = measured
    if len(measured) > _MAX_MARKS:
        versions = fewer_versions(notable_versions(verdicts), _MAX_MARKS)
    is_labelled = len(versions) <= _MAX_LABELLED and all(len(v) <= 8 for v in versions)
    table = plain_table("case", " ".join(versions) if is_labelled else "torch", "verdict")
    table.columns[1].no_wrap = True
    shown = set()
    for verdict in by_urgency(verdicts):
        points = verdict.deciding[0].points if verdict.deciding else verdict.results
        by_version = {point.version: point for point in points}
        strip = Text()
        for version in versions:
            point = by_version.get(version)
            outcome = point.outcome if point else Outcome.NOT_RUN
            shown.add(outcome)
            style = "yellow" if point and verdict.is_doubtful_pass(point) else STYLES[outcome]
            strip.append(SYMBOLS[outcome].center(len(version) + 1 if is_labelled else 1), style)
        table.add_row(Text(verdict.case.id), strip, Text(summarise(verdict)))

    legend = Text("  ").join(Text(f"{SYMBOLS[o]} {o}", STYLES[o]) for o in Outcome if o in shown)
    order = [] if is_labelled else [Text(f"torch, left to right: {' '.join(versions)}", "dim")]
    if left_out := len(measured) - len(versions):
        order.append(Text(f"nightlies left out: {left_out} (`status CASE` lists all)", "dim"))
    return Group(table, Text(), *order, legend)


def result_table(verdict: Verdict) -> RenderableType:
    table = plain_table("cell", "outcome", "reproduced", "reason")
    for result in verdict.results:
        name = f"{result.trial.cell.id} {describe_pins(result.trial.vary)}".strip()
        stage = f" [{describe_stage(result.stage)}]" if result.stage else ""
        table.add_row(
            Text(name),
            Text(result.outcome, STYLES[result.outcome]),
            f"{result.reproduced} of {len(result.attempts)}" if result.attempts else "",
            Text(describe_result(result) + stage),
        )
    return table

"""A case's results as its page shows them: as marks in a grid, and each with its log."""

from collections import defaultdict

from packaging.version import Version

from repromatrix.analysis.verdict import Verdict
from repromatrix.model.cell import Pins
from repromatrix.model.text import digest
from repromatrix.model.verdict import Measurement, Result
from repromatrix.report.strips import look_of

_LOG_HALF = 20_000


def applicable(verdict: Verdict) -> list[Result]:
    """Leaves out the cells of a device that the case is not for, unless it has no others."""
    results = [r for r in verdict.results if verdict.case.runs_on(r.trial.cell.device) or r.on_cpu]
    return results or list(verdict.results)


def grid_of(verdict: Verdict) -> list[tuple[str, dict[str, Result]]]:
    """Each row's name, and its results by version."""
    rows: dict[tuple[str, Pins, str, str], dict[str, Result]] = defaultdict(dict)
    for result in applicable(verdict):
        cell, pins = result.trial.cell, verdict.axis.other_pins(result.trial)
        rows[result.platform, pins, cell.python, cell.cuda][result.version] = result
    has_platforms = len({key[0] for key in rows}) > 1
    grid = []
    for key in sorted(rows, key=lambda key: (key[0], Version(key[2]), key[3])):
        platform, vary, python, cuda = key
        words = [python, cuda, *(version for _, version in vary), *[platform] * has_platforms]
        grid.append((" · ".join(words), rows[key]))
    return grid


def mark_of(result: Result, verdict: Verdict) -> tuple[str, str, str]:
    """A cell's CSS classes, its symbol and its state in words."""
    changes = {(c.after.trial, c.after.platform): c for t in verdict.timelines for c in t.changes}
    look, symbol = look_of(result, verdict, changes.get((result.trial, result.platform)))
    return look, symbol, "stale" if result.stale else result.outcome.value


def anchor_of(result: Measurement) -> str:
    return f"{result.trial.cell.id}-{digest(result.trial.vary, result.platform)[:6]}"


def excerpt(log: str) -> str:
    if len(log) <= 2 * _LOG_HALF:
        return log
    return f"{log[:_LOG_HALF]}\n[... shortened; the store has more ...]\n{log[-_LOG_HALF:]}"

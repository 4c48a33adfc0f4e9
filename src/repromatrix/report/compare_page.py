"""The page of `compare`: its answer, both loss curves, and the line at which the runs part."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from repromatrix.model.case import Case
from repromatrix.model.training import AGREES, Comparison
from repromatrix.report.compare import HEADLINES, rows_of, title_of
from repromatrix.report.templating import render

_Points = Sequence[tuple[int, float]]
_LINES_AROUND = 4
# A gap below this is drawn as none.
_LEAST_GAP = 1e-9


@dataclass(frozen=True)
class _Chart:
    """Every position is a percentage, so that its labels keep their size on a narrow screen."""

    title: str
    # Each curve's CSS class and its points for an SVG polyline.
    curves: list[tuple[str, str]]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    parting: float | None


def write_page(comparison: Comparison, case: Case, path: Path) -> Path:
    first, answer = comparison.numbers.first, comparison.numbers.answer
    page = render(
        "compare.html",
        title=title_of(comparison),
        headline=HEADLINES[answer],
        agrees=answer in AGREES,
        rows=rows_of(comparison),
        runs=(comparison.old, comparison.new),
        charts=_charts(comparison),
        first=first,
        excerpt=_excerpt(comparison, case),
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(page, encoding="utf-8")
    return path


def _excerpt(comparison: Comparison, case: Case) -> list[tuple[int, str]]:
    if not (first := comparison.numbers.first) or not first.step.line:
        return []
    data = {**dict(case.files), comparison.script: case.source.encode()}.get(first.step.file, b"")
    lines = enumerate(data.decode("utf-8-sig", errors="replace").split("\n"), 1)
    return [(n, line.rstrip()) for n, line in lines if abs(n - first.step.line) <= _LINES_AROUND]


def _charts(comparison: Comparison) -> list[_Chart]:
    old, new = (
        [point for point in run.losses if math.isfinite(point[1])]
        for run in (comparison.old, comparison.new)
    )
    last = max((step for step, _ in (*old, *new)), default=0)
    if last < 2:
        return []
    first, after = comparison.numbers.first, dict(new)
    parting = first.step.training_step if first and first.step.kind != "file" else None
    if comparison.numbers.answer in AGREES:
        parting = comparison.numbers.drifted_by
    charts = [_chart("Loss", {"old": old, "new": new}, last, parting, lambda y: f"{y:.3g}")]
    gaps = [
        (step, math.log10(max(abs(a - after[step]) / (abs(a) or 1), _LEAST_GAP)))
        for step, a in old
        if step in after
    ]
    if any(gap > math.log10(_LEAST_GAP) for _, gap in gaps):
        title = "Relative gap between the two losses, on a log scale"
        charts.append(_chart(title, {"gap": gaps}, last, parting, lambda y: f"{10**y:.0e}"))
    return charts


def _chart(
    title: str,
    curves: dict[str, _Points],
    last: int,
    parting: int | None,
    label: Callable[[float], str],
) -> _Chart:
    values = [value for points in curves.values() for _, value in points]
    low, span = min(values), (max(values) - min(values)) or 1

    def x(step: int) -> float:
        return round(100 * (min(max(step, 1), last) - 1) / (last - 1), 2)

    def y(value: float) -> float:
        return round(97 - 94 * (value - low) / span, 2)

    steps = sorted({max(1, round(last * n / 4)) for n in range(5)})
    return _Chart(
        title,
        [(name, " ".join(f"{x(s)},{y(v)}" for s, v in points)) for name, points in curves.items()],
        [(x(step), str(step)) for step in steps],
        [(y(value), label(value)) for value in (low + span * n / 3 for n in range(4))],
        None if parting is None else x(parting),
    )

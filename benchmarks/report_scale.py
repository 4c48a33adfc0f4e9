"""How `repromatrix report` scales, on synthetic results with the logs of real ones.

    .venv/bin/python benchmarks/report_scale.py

It times the whole command, from reading the store to writing the last page, at 50 and at 500 cases
of 60 cells. With Chromium and Playwright, it also times the overview's filters.
"""

import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from synthetic import make_project, measure

TIME_FILTERS = """async () => {
    const field = document.querySelector("textarea"), times = [];
    for (const text of ["case", "case 1", "case 12", "fixed", "regressed", ""]) {
        const started = performance.now();
        field.value = text;
        field.dispatchEvent(new Event("input", { bubbles: true }));
        await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
        times.push(performance.now() - started);
    }
    return times;
}"""


def filter_milliseconds(page_path: Path) -> list[float]:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(page_path.as_uri())
        return page.evaluate(TIME_FILTERS)


def main() -> int:
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        make_project(Path(small), 50)
        make_project(Path(large), 500)
        small_seconds = measure(Path(small), "report").seconds
        cost = measure(Path(large), "report")
        seconds, memory = cost.seconds, cost.peak_mb
        overview = Path(large, "reports/index.html")
        figures = {
            "seconds for 500 x 60": (seconds, 15),
            "peak MB": (memory, 500),
            "overview MB": (overview.stat().st_size / 10**6, 3),
            "cost of ten times the results": (seconds / small_seconds, 10),
        }
        if shutil.which("chromium"):
            figures["median ms to filter"] = statistics.median(filter_milliseconds(overview)), 100
    for name, (value, goal) in figures.items():
        print(f"{name}: {value:.1f} ({value / goal:.0%} of the goal, {goal})")
    return int(any(value > goal for value, goal in figures.values()))


if __name__ == "__main__":
    sys.exit(main())

"""How `repromatrix status` and `plan` scale with the store, on made-up results.

    .venv/bin/python benchmarks/store_scale.py [CASES]

It measures 500 cases of 60 cells: alone, with a year of nightlies, and with that year as `gc` thins
it. Each command runs with an empty cache, and then again. It needs 1 GB of temporary space.
"""

import shutil
import socket
import sys
import tempfile
from pathlib import Path

from made_up import add_nightlies, make_project, measure

GOAL_SECONDS = 5
GOAL_MB = 500
NIGHTS = 365
COMMANDS = (("status",), ("plan", "--backend", "local"))


def meets_goals(title: str, folder: Path, index: str) -> bool:
    files = list(folder.glob("reports/results/*/torch*.jsonl"))
    print(f"{title}: {len(files)} cells, {sum(f.stat().st_size for f in files) / 10**6:.0f} MB")
    is_met = True
    for command in COMMANDS:
        shutil.rmtree(folder / "cache", ignore_errors=True)
        for turn in ("first", "again"):
            cost = measure(folder, *command, REPROMATRIX_TORCH_INDEX=index, UV_DEFAULT_INDEX=index)
            print(
                f"  {command[0]:<6} {turn}: {cost.seconds:.1f} s "
                f"({cost.seconds / GOAL_SECONDS:.0%} of the goal, {GOAL_SECONDS}), "
                f"{cost.cpu_seconds:.1f} s of CPU, "
                f"{cost.peak_mb:.0f} MB ({cost.peak_mb / GOAL_MB:.0%} of the goal, {GOAL_MB})",
                flush=True,
            )
            is_met &= cost.seconds <= GOAL_SECONDS and cost.peak_mb <= GOAL_MB
    return is_met


def main(size: int = 500) -> int:
    with tempfile.TemporaryDirectory() as scratch, socket.socket() as deaf:
        # It never listens, so `plan` finds no index and uses the stored resolutions.
        deaf.bind(("127.0.0.1", 0))
        folder, index = Path(scratch), f"http://127.0.0.1:{deaf.getsockname()[1]}"
        make_project(folder, size)
        met = [meets_goals("no nightlies", folder, index)]
        add_nightlies(folder, NIGHTS)
        met += [meets_goals("a year, unthinned", folder, index)]
        measure(folder, "gc", "--yes", "--backend", "local")
        met += [meets_goals("a year, thinned", folder, index)]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))

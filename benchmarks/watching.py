"""Checks that watching changes no outcome.

It runs the corpus on one real release with everything watched, and compares each outcome with that
in reports/example, where only what each case needs was watched.

    python benchmarks/watching.py 2.7.1 [OPTIONS OF `run`]
"""

import json
import sys
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import get_args

from repromatrix.cli.app import main
from repromatrix.execute import case_run
from repromatrix.model.observations import Watch

ROOT = Path(__file__).resolve().parents[1]


def outcomes(reports, release):
    document = json.loads((reports / "status.json").read_text())
    return {
        (case["id"], json.dumps(result["with"])): result["outcome"]
        for case in document["cases"]
        for result in case["results"]
        if result["cell"] == f"torch{release}-py3.11-cpu" and result["attempts"]
    }


def watch_everything():
    usual = case_run.with_inputs
    everything = frozenset(get_args(Watch))
    case_run.with_inputs = lambda setup, case: replace(usual(setup, case), watches=everything)


if __name__ == "__main__":
    release, *options = sys.argv[1:]
    watch_everything()
    with tempfile.TemporaryDirectory() as folder:
        cell = ["--torch", release, "--python", "3.11", "--cuda", "cpu", "--no-confirm"]
        folders = ["--cases", str(ROOT / "cases"), "--reports", folder]
        sys.argv[1:] = ["run", *cell, *folders, *(options or ["--case", "*"])]
        with suppress(SystemExit):
            main()
        watched = outcomes(Path(folder), release)
    stored = outcomes(ROOT / "reports/example", release)
    both = sorted(watched.keys() & stored.keys())
    changed = [trial for trial in both if watched[trial] != stored[trial]]
    for trial in changed:
        print(*trial, "was", stored[trial], "and is", watched[trial])
    print(f"{len(changed)} of {len(both)} outcomes changed")
    sys.exit(bool(changed) or not both)

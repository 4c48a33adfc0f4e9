"""repromatrix plan"""

from collections import Counter

from rich.text import Text
from typer import Exit

from repromatrix.backends.settings import BackendSettings
from repromatrix.cli import choices, shared
from repromatrix.cli import options as o
from repromatrix.cli.console import LineProgress, grouped, say, show
from repromatrix.report.document import FORMAT, Document, as_json
from repromatrix.report.terminal import plain_table
from repromatrix.runner.run import Options, Run


def plan(
    matrix: o.MatrixFile = None,
    cases: o.Cases = o.CASES,
    reports: o.Reports = o.REPORTS,
    profile: o.Profile = None,
    torch: o.Torch = None,
    python: o.Python = None,
    cuda: o.Cuda = None,
    cell: o.CellIds = None,
    case: o.CaseGlobs = None,
    interpreter: o.Interpreters = None,
    image: o.Images = None,
    all_patches: o.AllPatches = False,
    backend: o.BackendName = "auto",
    base_image: o.BaseImage = "",
    install_network: o.InstallNetwork = "",
    timeout: o.Timeout = None,
    max_memory: o.MaxMemory = None,
    rerun: o.Rerun = False,
    refresh: o.Refresh = False,
    json: o.Json = False,
) -> None:
    """Show the cells, what is left out and why, and what is already known. Installs nothing."""
    selection = choices.select(
        matrix, profile, torch, python, cuda, cell, interpreter, image, all_patches
    )
    allowance = choices.allowance(max_memory, timeout)
    settings = BackendSettings.read(backend, base_image, install_network)
    options = Options(
        settings, allowance, choices.budget(None), rerun=rerun, refresh=refresh, may_pull=False
    )
    project = shared.open_project(cases, reports, case)
    run = Run(project, selection, options, LineProgress())
    problems = [*project.selected.problems.values(), *run.plan.problems]
    document = _document(run, problems)

    for note in [*run.plan.notes, run.backends.caution(run.backends.main)]:
        say(note, "dim")
    if json:
        print(as_json(document), end="")
    else:
        _show(document)
        for line in grouped(run.plan.left_out, most=12):
            show(f"Left out {line}")
    if not run.plan.sources:
        problems = problems or [choices.NO_CELLS]
    raise Exit(shared.conclude(problems, is_good=True))


def _document(run: Run, problems: list[str]) -> Document:
    cells = []
    for cell, jobs in run.jobs().items():
        trials = []
        for job in jobs:
            action, reason = run.forecast(job)
            trials.append(
                {
                    "case": job.case.id,
                    "with": dict(job.trial.vary),
                    "action": action,
                    "outcome": job.result.outcome.value if action == "reuse" else None,
                    "reason": reason,
                }
            )
        axes = {"torch": cell.torch, "python": cell.python, "cuda": cell.cuda}
        cells.append({"id": cell.id, **axes, "trials": trials})
    left_out = [{"id": name, "reason": reason} for name, reason in run.plan.left_out.items()]
    return {"format": FORMAT, "cells": cells, "left_out": left_out, "problems": problems}


def _show(document: Document) -> None:
    table = plain_table("cell", "to run", "already known", "skipped")
    for cell in document["cells"]:
        trials = cell["trials"]
        known = Counter(trial["outcome"] for trial in trials if trial["action"] == "reuse")
        skipped = Counter(trial["reason"] for trial in trials if trial["action"] == "skip")
        table.add_row(
            cell["id"],
            str(sum(trial["action"] == "run" for trial in trials)),
            ", ".join(f"{number} {outcome}" for outcome, number in known.items()),
            Text("; ".join(f"{number}: {reason}" for reason, number in skipped.items())),
        )
    if document["cells"]:
        show(table)

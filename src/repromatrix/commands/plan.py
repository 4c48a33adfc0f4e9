"""`plan`: what a run would do, as a document."""

from repromatrix.commands.planning import Remarks
from repromatrix.model.cell import Cell
from repromatrix.report.document import Document
from repromatrix.report.reasons import describe_result
from repromatrix.schedule.state import RunState
from repromatrix.schedule.sweep import forecast, planned_jobs


def plan_document(state: RunState, remarks: Remarks, problems: list[str]) -> Document:
    trials: dict[Cell, list[Document]] = {cell: [] for cell in state.plan.cells}
    for job in planned_jobs(state):
        action, obstacle = forecast(state, job)
        trials[job.cell].append(
            {
                "case": job.case.id,
                "with": dict(job.trial.vary),
                "action": action,
                "outcome": job.result.outcome.value if action == "reuse" else None,
                "reason": "" if action == "run" else obstacle or describe_result(job.result),
            }
        )
    cells = [
        {"id": c.id, "torch": c.torch, "python": c.python, "cuda": c.cuda, "trials": trials[c]}
        for c in trials
    ]
    left_out = [{"id": name, "reason": reason} for name, reason in remarks.left_out.items()]
    return {"cells": cells, "left_out": left_out, "problems": problems}

"""Reruns each case's newest reproducing cell with the compile backend swapped."""

from repromatrix.analysis.stages import STAGES, stage_of
from repromatrix.model.verdict import Outcome
from repromatrix.runner.execution import Execution
from repromatrix.runner.work import Job


def find_stages(execution: Execution) -> None:
    run = execution.run
    for verdict in run.project.verdicts():
        case = verdict.case
        reproducing = [
            result
            for result in verdict.results
            if result.outcome is Outcome.REPRODUCES
            and result.platform == run.platform
            and run.plan.has(result.trial.cell)
        ]
        if not (reproducing and case.compiles):
            continue
        result, tried = reproducing[-1], set()
        for _ in STAGES:
            assessor = run.project.assessor()
            attempts = assessor.stages.get(result.trial, ())
            backend = stage_of(case, assessor.criterion(case), result, attempts)[1]
            if backend is None or backend in tried:
                break
            tried.add(backend)
            execution.carry_out([Job(case, result, backend)], f"Trying backend {backend} in")

"""What a night meant to measure and did not, and why. A reason is worded alike each night."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from repromatrix.analysis.results import Results
from repromatrix.ci.github_jobs import HOSTED_RUNNER, GitHubJob
from repromatrix.ci.plan import NO_GPU_RUNNER
from repromatrix.matrix.axes import parse_cell_id
from repromatrix.model.case import Case
from repromatrix.model.cell import Cell
from repromatrix.model.reason import Code
from repromatrix.model.records import Attempt, PlanRecord, Resolution, SetupFailure
from repromatrix.model.verdict import Outcome, Result
from repromatrix.report.reasons import describe_reason
from repromatrix.store.format import cell_of

JOB_DIED = "its job ended without a result: see that job's log"
_NOTHING_NEW = "its job measured nothing: see that job's log, and run `repromatrix doctor` there"


@dataclass
class Unmeasured:
    # Results that no job delivered or explained.
    missing: list[Result] = field(default_factory=list)
    # By cell id: why its runner could not measure it at all, and why its set-up or attempts failed.
    blocked: dict[str, str] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)


def find_unmeasured(
    results: Results, cases: list[Case], jobs: list[GitHubJob], platform: str
) -> Unmeasured:
    planned = [_cell(name) for job in jobs for name in job.cells.split()]
    start = min((job.planned_at for job in jobs if job.planned_at), default="")
    tonight = [record for record in results.records if record.time >= start]
    heard_from = {cell_of(r) for r in tonight if isinstance(r, Attempt | Resolution | SetupFailure)}
    # Only the job of an image with its own torch can tell its cells.
    has_gpu_runner = any(job.runner != HOSTED_RUNNER for job in jobs)
    plans = [record for record in tonight if start and isinstance(record, PlanRecord)]
    others = [c for plan in plans for c in plan.cells if c.device == "cpu" or has_gpu_runner]

    found = Unmeasured()
    for cell in dict.fromkeys([*planned, *others]):
        is_explained = cell in heard_from or cell not in planned
        for result in _results_in(cell, results, cases, platform):
            reason = result.later_error or result.reason
            text = describe_reason(reason)
            if result.stale or reason.code is Code.NOT_YET_RUN or text in (JOB_DIED, NO_GPU_RUNNER):
                found.missing += [result] if cell in planned else []
            elif reason.code in (Code.NO_GPU, Code.NO_INTERPRETER):
                found.blocked[cell.id] = text
            elif result.later_error or result.outcome is Outcome.ERROR:
                found.errors[cell.id] = text
            else:
                continue
            is_explained = True
        # Its earlier results stand, so no failure was stored for it.
        if not is_explained:
            found.blocked[cell.id] = _NOTHING_NEW
    return found


def _results_in(cell: Cell, results: Results, cases: list[Case], platform: str) -> Iterator[Result]:
    for case in cases:
        for trial in case.trials(cell):
            yield results.result(case, trial, platform)


def _cell(name: str) -> Cell:
    axes = parse_cell_id(name)
    return Cell(axes.torch[0].text, axes.python[0], axes.cuda[0])

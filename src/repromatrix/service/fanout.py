"""Decides which cells the service runs, and shares them out among GitHub's jobs."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from repromatrix.analysis.results import NOT_YET_RUN, ruled_out
from repromatrix.matrix.file import ReadyImage
from repromatrix.model.cell import Cell, Channel, channel_of, torch_order
from repromatrix.model.records import Resolution, SetupFailureKind
from repromatrix.model.verdict import Outcome, Result, Verdict
from repromatrix.runner.project import Project
from repromatrix.runner.run import Run
from repromatrix.runner.work import Job, conditions_for, is_reusable, owed_confirmations
from repromatrix.schedule.search import next_to_narrow

HOSTED_RUNNER = "ubuntu-24.04"
# Of a hosted runner's 14 GB. A job's cells install, run and evict within it.
HOSTED_DISK = "10GB"
NO_GPU_RUNNER = "no GPU runner is set (the repository variable GPU_RUNNER)"

# A run may have 256 jobs from a matrix, and images and confirmations need some.
_MAX_JOBS = 200
_NIGHTLIES_ON_INDEX = 60
# A little under a week, so that a run that starts early still refreshes.
_REFRESH_AFTER = timedelta(days=6, hours=12)


@dataclass(frozen=True)
class GitHubJob:
    """One entry of the workflow's matrix."""

    id: str
    name: str
    runner: str
    # nox's arguments. None has a space or a quote in it.
    words: str
    # The artifacts that it starts from.
    reads: str
    cells: str = ""


def plan_measuring(run: Run, gpu_runner: str) -> list[GitHubJob]:
    """Also stores the plan, and why CUDA cells are not run if they cannot be."""
    run.store_plan(tuple(run.plan.sources))
    jobs = {
        cell: [job for job in cell_jobs if not ruled_out(job.case, job.trial)]
        for cell, cell_jobs in run.jobs().items()
    }
    for cell in [cell for cell in jobs if cell.device == "cuda" and not gpu_runner]:
        for job in jobs.pop(cell):
            if not job.result.attempts and job.result.reason != NO_GPU_RUNNER:
                run.project.store.add(job.failure(SetupFailureKind.NO_GPU, NO_GPU_RUNNER))

    known = {job.trial: run.known(job) for cell_jobs in jobs.values() for job in cell_jobs}
    # All at once, so that one library version meets every torch. What fails is not counted,
    # or it would refresh the rest each night.
    threshold = (datetime.now(UTC) - _REFRESH_AFTER).isoformat()
    refresh = any(
        (resolution := known[job.trial]) and resolution.time < threshold and not _has_failed(job)
        for cell_jobs in jobs.values()
        for job in cell_jobs
    )
    due = [
        cell
        for cell, cell_jobs in jobs.items()
        if any(refresh or not _is_held(run, job, known[job.trial]) for job in cell_jobs)
    ]
    groups = [*_measuring(due, gpu_runner, refresh), *_in_images(run.plan.images, gpu_runner)]
    return [replace(group, id=f"measure-{number}") for number, group in enumerate(groups)]


def _has_failed(job: Job) -> bool:
    return job.result.outcome is Outcome.ERROR or bool(job.result.later_error)


def _is_held(run: Run, job: Job, resolution: Resolution | None) -> bool:
    """From any machine and image: hosted runners differ from one night to the next."""
    result = job.result
    if resolution and resolution.conflict:
        return result.reason != NOT_YET_RUN and not result.stale
    if not (resolution and result.attempts):
        return False
    conditions = conditions_for(resolution, result.attempts[-1].conditions.host)
    return is_reusable(result, conditions, run.options.allowance.limits_for(job.case))


def _options(runner: str) -> str:
    return "--backend docker" + (f" --max-disk {HOSTED_DISK}" if runner == HOSTED_RUNNER else "")


def _by_runner(cells: Sequence[Cell], gpu_runner: str) -> list[tuple[str, list[Cell]]]:
    runners = {"cpu": HOSTED_RUNNER, "cuda": gpu_runner}
    shares = [(runners[d], [cell for cell in cells if cell.device == d]) for d in runners]
    return [(runner, share) for runner, share in shares if runner and share]


def _measuring(cells: Sequence[Cell], gpu_runner: str, refresh: bool) -> list[GitHubJob]:
    size, groups = math.ceil(len(cells) / _MAX_JOBS), []
    for runner, share in _by_runner(cells, gpu_runner):
        for ids in ([c.id for c in share[n : n + size]] for n in range(0, len(share), size)):
            sessions = " ".join(f"cell({cell})" for cell in ids)
            words = f"-s {sessions} -- {_options(runner)}{' --refresh' * refresh}"
            name = ids[0] + (f" and {len(ids) - 1} more" if ids[1:] else "")
            groups.append(GitHubJob("", name, runner, words, "results-known", " ".join(ids)))
    return groups


def _in_images(images: Sequence[ReadyImage], gpu_runner: str) -> list[GitHubJob]:
    """Only pulling an image tells its cells, so its own job decides what to reuse and confirm."""
    groups = []
    for image in images:
        runner = HOSTED_RUNNER if image.axes.cuda == ("cpu",) else gpu_runner or HOSTED_RUNNER
        builds = f" --cuda {','.join(image.axes.cuda)}" if image.axes.cuda else ""
        words = f"-s matrix -- --image {image.name}{builds} --no-report"
        groups.append(GitHubJob("", image.name, runner, words, "results-known"))
    return groups


def plan_confirming(project: Project, gpu_runner: str) -> list[GitHubJob]:
    """One job for each device, so that both sides of a change are repeated on one machine."""
    verdicts = project.verdicts()
    sides = [job.result for job, *_ in owed_confirmations(verdicts, None).values()]
    sides += [side for verdict in verdicts for side in _sides_to_narrow(verdict)]
    cells = {side.trial.cell for side in sides if side.is_installable}
    groups = []
    for runner, share in _by_runner(sorted(cells, key=lambda cell: cell.order), gpu_runner):
        chosen = " ".join(f"--cell {cell.id}" for cell in share)
        words = f"-s matrix -- --confirm-only --exact --no-report {chosen} {_options(runner)}"
        device = share[0].device
        groups.append(GitHubJob(f"confirm-{device}", device, runner, words, "results-*"))
    return groups


def _sides_to_narrow(verdict: Verdict) -> Iterator[Result]:
    """Of each change with an untried version between its sides that can still be installed."""
    known = sorted(verdict.releases, key=torch_order)
    gone = [v for v in known if channel_of(v) is Channel.NIGHTLY][:-_NIGHTLIES_ON_INDEX]
    for history in verdict.histories:
        tried = {point.torch: point.outcome for point in history.points if point.was_tried}
        versions = sorted({*tried, *known}.difference(set(gone) - {*tried}), key=torch_order)
        for change in (change for change in history.changes if not change.exact):
            first, last = versions.index(change.before.torch), versions.index(change.after.torch)
            if next_to_narrow(versions[first : last + 1], tried, ()):
                yield from (change.before, change.after)

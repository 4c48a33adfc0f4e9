"""repromatrix run"""

import time

from typer import Exit

from repromatrix.analysis.results import ruled_out
from repromatrix.backends.settings import BackendSettings
from repromatrix.cli import choices, shared
from repromatrix.cli import options as o
from repromatrix.cli.console import grouped, live_progress, say, show
from repromatrix.model.errors import InputError, suggest
from repromatrix.model.text import count
from repromatrix.model.verdict import MEASURED, Outcome
from repromatrix.report.document import as_json, status_document
from repromatrix.report.news import CONDITIONS, news_since, read_baseline
from repromatrix.report.vocabulary import stage_lines
from repromatrix.runner.execution import Execution, executing
from repromatrix.runner.run import Options, Run
from repromatrix.runner.sweep import sweep


def run(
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
    jobs: o.Jobs = None,
    timeout: o.Timeout = None,
    max_disk: o.MaxDisk = None,
    max_memory: o.MaxMemory = None,
    rerun: o.Rerun = False,
    refresh: o.Refresh = False,
    exact: o.Exact = False,
    stage: o.Stage = False,
    cold: o.Cold = False,
    record_only: o.RecordOnly = False,
    confirm_only: o.ConfirmOnly = False,
    no_report: o.NoReport = False,
    fail_on: o.FailOn = "",
    baseline: o.BaselineFile = None,
    json: o.Json = False,
) -> None:
    """Run every cell, confirm the changes, write the report and print the verdicts."""
    started = time.monotonic()
    conditions = _conditions(fail_on)
    selection = choices.select(
        matrix, profile, torch, python, cuda, cell, interpreter, image, all_patches
    )
    options = Options(
        BackendSettings.read(backend, base_image, install_network),
        choices.allowance(max_memory, timeout, cold),
        choices.budget(max_disk),
        jobs or choices.default_jobs(),
        rerun,
        refresh,
        measure=not confirm_only,
        confirm=not record_only,
        exact=exact,
        stage=stage,
    )
    project = shared.open_project(cases, reports, case)
    if not (record_only or no_report):
        shared.check_reports(project)
    known = read_baseline(baseline) if baseline else project.baseline() if conditions else None

    with live_progress() as progress:
        this = Run(project, selection, options, progress)
        plan = this.plan
        problems = [*project.selected.problems.values(), *plan.problems]
        for note in [*plan.notes, *(f"Left out {line}" for line in grouped(plan.left_out))]:
            progress.note(note)
        if not plan.sources or not project.selected.cases:
            problems = problems or [choices.NO_CELLS]
            if json:
                print(as_json(status_document(project.verdicts(), problems)), end="")
            raise Exit(shared.conclude(problems, is_good=False))
        for problem in problems:
            progress.note(f"Going on without: {problem}")
        with executing(this) as execution:
            sweep(execution)

    verdicts = project.verdicts()
    report = None
    if not (record_only or no_report):
        project.end_run()
        report = shared.publish(project)
    if json or report:
        shared.show_verdicts(project, verdicts, json)
    for verdict in verdicts if stage else ():
        for line in stage_lines(verdict):
            (say if json else show)(f"{verdict.case.id}: {line}")
    has_measured = _sum_up(execution, time.monotonic() - started)
    if report:
        (say if json else show)(f"Report: {report.resolve()}")
    news = [one for one in news_since(known, verdicts) if one.kinds & conditions] if known else []
    for item in news:
        say(f"--fail-on: {item.case}: {item.text}", "red")
    raise Exit(shared.conclude(problems, is_good=has_measured and not news))


def _conditions(text: str) -> set[str]:
    conditions = {word.strip().lower() for word in text.split(",")} - {""}
    for word in sorted(conditions.difference(CONDITIONS)):
        raise InputError(f"--fail-on: unknown condition '{word}'. {suggest(word, CONDITIONS)}")
    return conditions


def _sum_up(execution: Execution, seconds: float) -> bool:
    """Says what the run did not measure, and why. Returns whether it has any result."""
    bench = execution.bench
    jobs = [job for cell_jobs in execution.run.jobs().values() for job in cell_jobs]
    has_measured = any(job.result.outcome in MEASURED for job in jobs)
    blocked = {
        job.trial.cell.id: job.result.reason
        for job in jobs
        if job.result.outcome is Outcome.NOT_RUN
        and not (job.result.attempts or ruled_out(job.case, job.trial))
    }
    for line in grouped(blocked):
        say(f"Not run in {line}", "yellow")
    errors = {f"{trial.label} in {trial.cell.id}": why for trial, why in bench.errors.items()}
    for line in grouped(errors, most=1):
        say(f"error: {line}", "red")
    attempts, reused = count(bench.attempts, "attempt"), count(execution.reused, "result")
    say(f"{attempts} in {seconds:.0f} s; {reused} reused.")
    if not has_measured:
        say("Nothing was measured. `repromatrix status CASE` gives each cell's reason.", "red")
    return has_measured

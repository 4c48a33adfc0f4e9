"""repromatrix try"""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit

from repromatrix.analysis.wording import listing
from repromatrix.backends.settings import BackendSettings
from repromatrix.cases.overrides import Overrides
from repromatrix.cli import answering, choices, shared
from repromatrix.cli import options as o
from repromatrix.cli.console import grouped, live_progress
from repromatrix.model.case import Case, package_name
from repromatrix.model.errors import InputError
from repromatrix.model.text import format_size
from repromatrix.model.verdict import CONCLUSIVE, Result, Verdict
from repromatrix.runner.choosing import plan_try
from repromatrix.runner.execution import executing
from repromatrix.runner.run import Options, Run
from repromatrix.runner.script import open_script
from repromatrix.runner.sweep import sweep

# What a CUDA build of torch brings with it, as wheels.
_CUDA_LIBRARIES = "2 to 3 GB"


def try_(
    script: Annotated[Path, Argument(metavar="SCRIPT", help="A script, or a file of tests.")],
    arguments: o.ScriptArguments = None,
    exception: o.ExceptionName = None,
    message: o.Message = None,
    output: o.Output = None,
    reported: o.Reported = None,
    requirements: o.With = None,
    vary: o.Vary = None,
    env: o.Env = None,
    python: o.Python = None,
    cuda: o.Cuda = None,
    reports: o.OwnReports = None,
    backend: o.BackendName = "auto",
    base_image: o.BaseImage = "",
    install_network: o.InstallNetwork = "",
    jobs: o.Jobs = None,
    timeout: o.Timeout = None,
    max_disk: o.MaxDisk = None,
    max_memory: o.MaxMemory = None,
    rerun: o.Rerun = False,
    refresh: o.Refresh = False,
    stage: o.Stage = False,
    cold: o.Cold = False,
    json: o.Json = False,
    torch: o.Torch = None,
    interpreter: o.Interpreters = None,
    image: o.Images = None,
) -> None:
    """Run one script on a few torch releases, from any folder, and say which have its bug."""
    lists = (tuple(one or ()) for one in (requirements, vary, env, arguments))
    overrides = Overrides(exception, message, output, reported, *lists)
    answering.check_arguments(overrides.arguments)
    options = Options(
        BackendSettings.read(backend, base_image, install_network),
        choices.allowance(max_memory, timeout, cold),
        choices.budget(max_disk),
        jobs or choices.default_jobs(),
        rerun,
        refresh,
        stage=stage,
    )
    selection = choices.select(None, None, torch, python, cuda, None, interpreter, image)
    project = open_script(script, overrides, reports)
    shared.check_reports(project)
    (case,) = project.selected.cases.values()
    if (interpreter or image) and _has_own_code(case):
        raise InputError(
            "Nothing is installed into an --interpreter or --image, so another copy of your code "
            "would be imported. Use --torch instead."
        )

    with live_progress(brief=True) as progress:
        run = Run(project, replace(selection, has_matrix=False), options, progress)
        if selection.installs_torch:
            plan_try(run, case, selection.flags)
        if not run.plan.sources or run.plan.problems:
            reasons = [*run.plan.problems, *(f"{one}." for one in grouped(run.plan.left_out))]
            raise InputError(next(iter(reasons), "No cell is left.") + " Choose other versions.")
        with executing(run) as execution:
            answering.tell_notes(execution)
            if downloads := _downloads(run, case):
                progress.note(downloads)
            for source in run.plan.sources.values():
                execution.caution(run.backends.caution(source.backend))
            sweep(execution)

    (verdict,) = project.verdicts()
    results = [r for r in verdict.results if r.attempts or r.trial.cell in run.plan.sources]
    following = _next_command(script, overrides, verdict, results)
    report = shared.publish(project)
    has_measured = answering.conclude(
        execution,
        results,
        overrides,
        report,
        [following] if following else [],
        {} if json else None,
    )
    raise Exit(shared.conclude([], has_measured))


def _has_own_code(case: Case) -> bool:
    return bool(case.sources) or any("@" in text for text in case.dependencies)


def _downloads(run: Run, case: Case) -> str | None:
    owed = [job for jobs in run.jobs().values() for job in jobs if run.forecast(job)[0] == "run"]
    cells = dict.fromkeys(job.trial.cell for job in owed if not run.source(job).is_at_hand())
    wheels = {wheel for cell in cells if (wheel := run.catalog.offer(cell).wheel)}
    parts = []
    if wheels:
        sizes = [run.catalog.indexes.size_of(wheel) for wheel in wheels]
        size = format_size(sum(filter(None, sizes))) if all(sizes) else "size unknown"
        has_cuda = any(not wheel.build.name.count("+cpu") for wheel in wheels)
        libraries = f", and {_CUDA_LIBRARIES} of CUDA libraries for each" * has_cuda
        versions = listing(list(dict.fromkeys(cell.torch for cell in cells)))
        parts.append(f"torch {versions} ({size}{libraries})")
    if run.installs_torch and any(run.known(job) is None for job in owed):
        names = {*map(package_name, case.dependencies), *(name for name, _ in case.vary)}
        parts += sorted(names)
    return f"It will download {', '.join(parts)}." if parts else None


def _next_command(
    script: Path, overrides: Overrides, verdict: Verdict, results: list[Result]
) -> str | None:
    if command := answering.command_for_symptom("try", verdict, results):
        return command
    if not any(result.outcome in CONCLUSIVE for result in results):
        return None
    changes = [change for history in verdict.histories for change in history.changes]
    if changes and all(change.exact for change in changes):
        return _add_command(script, verdict.case, overrides)
    sides = sorted(
        (side.trial.cell for one in changes if not one.exact for side in (one.before, one.after)),
        key=lambda cell: cell.order,
    )
    ends = ["--torch", f"{sides[0].torch},{sides[-1].torch}"] if sides else []
    return answering.command_again("bisect", ends, drop=["--torch", "--interpreter", "--image"])


def _add_command(script: Path, case: Case, overrides: Overrides) -> str | None:
    """Only if a header can hold what the options said, and the script has none yet."""
    is_unlike_a_case = overrides.vary or overrides.variables or overrides.arguments
    if is_unlike_a_case or _has_own_code(case) or "[tool.repromatrix]" in case.source:
        return None
    options = [*overrides.symptom.items(), *(("with", one) for one in overrides.requirements)]
    options += [("reported", overrides.reported)] if overrides.reported else []
    words = (f"--{key}={value}" for key, value in options)
    return "Next: " + shlex.join(["repromatrix", "add", str(script), *words])

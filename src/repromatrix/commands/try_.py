"""`try`: runs one script on a few releases."""

from collections.abc import Iterator
from dataclasses import replace

from repromatrix.backends.settings import BackendSettings
from repromatrix.commands.default_versions import cells_to_try, with_device
from repromatrix.commands.planning import Selection, plan_run, refuse_downloads
from repromatrix.commands.project import Project
from repromatrix.commands.runner import Runner
from repromatrix.environments.own import own_pins
from repromatrix.execute.progress import Progress
from repromatrix.model.case import Case, package_name
from repromatrix.model.errors import InputError
from repromatrix.model.text import format_size, grouped, listing
from repromatrix.schedule.plan import Options
from repromatrix.schedule.sweep import sweep, will_run


def plan_try(
    project: Project,
    selection: Selection,
    backend: BackendSettings,
    options: Options,
    progress: Progress,
) -> Runner:
    """It installs and runs nothing yet."""
    (case,) = project.selected.cases.values()
    if selection.interpreters or selection.images:
        refuse_downloads([*case.dependencies, *(source for _, source in case.sources)])
    selection = replace(selection, has_matrix=False, flags=with_device(selection.flags, options))
    runner, remarks = plan_run(project, selection, backend, options, progress)
    machine = runner.machine
    if selection.installs_torch:
        runner.set_cells(
            [*machine.existing, *cells_to_try(machine.catalog, case, selection, remarks)]
        )
    if not runner.state.plan.cells or remarks.problems:
        reasons = [*remarks.problems, *(f"{one}." for one in grouped(remarks.left_out))]
        raise InputError(next(iter(reasons), "No cell is left.") + " Choose other versions.")

    for note in [*machine.catalog.notes, *project.store.damage, *remarks.lines()]:
        progress.note(note)
    for note in _what_it_installs(runner, case):
        progress.note(note)
    for cell in runner.state.plan.cells:
        progress.note(machine.backends.safety_note(machine.source(cell).backend))
    return runner


def has_own_code(case: Case) -> bool:
    return bool(case.sources) or any("@" in text for text in case.dependencies)


def _what_it_installs(runner: Runner, case: Case) -> Iterator[str]:
    machine, jobs = runner.machine, will_run(runner.state, sweep(runner.state))
    cells = dict.fromkeys(job.cell for job in jobs if not machine.is_installed(job.cell))
    if wheels := {wheel for cell in cells if (wheel := machine.catalog.wheel_for(cell).wheel)}:
        sizes = [machine.catalog.indexes.size_of(wheel) for wheel in wheels]
        size = format_size(sum(filter(None, sizes))) if all(sizes) else "size unknown"
        if any("+cpu" not in wheel.build.name for wheel in wheels):
            size += ", and 2 to 3 GB of CUDA libraries for each"
        versions = list(dict.fromkeys(cell.torch for cell in cells))
        yield f"It will download torch {listing(versions)} ({size})."
    if machine.may_install and any(machine.known_resolution(job) is None for job in jobs):
        names = {*map(package_name, case.dependencies), *(name for name, _ in case.vary)}
        if packages := sorted(names.difference(own_pins(case.dependencies))):
            yield f"The script gets {listing(packages)}."

"""`compare`: runs a training script on two torch versions, as often as its answer needs."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from repromatrix.commands.findings import published_findings
from repromatrix.commands.finished_index import read_finished_index
from repromatrix.commands.run import Run
from repromatrix.environments.environment import NoRoomYet
from repromatrix.execute.attempt import ScriptSetup
from repromatrix.execute.open_cell import open_cell
from repromatrix.execute.training_run import Role, Stop, record_training
from repromatrix.execute.turns import measure_in_turns
from repromatrix.judge.training import compare_numbers, has_tensors
from repromatrix.judge.training_errors import error_of, new_warnings
from repromatrix.lookup.clue import Level
from repromatrix.lookup.find import find
from repromatrix.model.cell import Cell, Pins
from repromatrix.model.cost import Turns
from repromatrix.model.errors import HostError, InputError
from repromatrix.model.records import Limits
from repromatrix.model.symptom import Slower, UsesMoreMemory
from repromatrix.model.text import grouped
from repromatrix.model.training import (
    AGREES,
    DIFFERS,
    Answer,
    Comparison,
    KnownBug,
    Numbers,
    Release,
    TrainingRun,
)
from repromatrix.model.verdict import Outcome
from repromatrix.model.version import TorchVersion
from repromatrix.schedule.search import middle

# A run that has not stopped by itself gets this long on top, to compile or to save, until killed.
_GRACE_SECONDS = 600
# A run on another version may take this many times as long to come as far as the first did.
_SLOWEST = 3
# How long each timed run should take, and all of them together.
_TIMED_SECONDS, _TIMING_SECONDS = 10, 240
_LEAST_TIMED_STEPS = 5
_PURPOSES = {"first": "", "repeat": " again", "nudged": " with its last digits nudged"}


class Comparer:
    """Compares the oldest cell with others, and keeps that cell's runs for all of them."""

    def __init__(self, run: Run, script: str, stop: Stop) -> None:
        self._machine, self._progress = run.runner.machine, run.runner.progress
        self._plan = run.plan
        self._cells = _cells_of(run)
        (self._case,), self._script, self._stop = self._plan.cases, script, stop
        self._repeat: TrainingRun | None = None
        self._nudged: TrainingRun | None = None

    def compare(self, is_timed: bool) -> Comparison:
        cells = self._cells
        old = self._run(cells[0], "first")
        if old.report.was_stopped and old.steps:
            self._stop = Stop(old.steps, self._stop.seconds)
        if old.steps or not old.report.was_stopped:
            self._stop = replace(self._stop, seconds=_SLOWEST * self._stop.seconds)
        new = self._run(cells[-1], "first", old.report.packed)
        numbers = self._numbers(old, new)
        if numbers.answer in DIFFERS:
            # The difference may be the new version's own unsteadiness.
            own = new.cell != old.cell and compare_numbers(
                new, old, self._run(new.cell, "repeat"), None
            )
            if not own or own.answer is Answer.UNSTEADY:
                numbers = replace(numbers, answer=Answer.UNSTEADY)
        texts = [one.log for one in (old, new) if error_of(one)] + new_warnings(old, new)
        turns = self._turns(old, new) if is_timed else "--no-timing was given"
        release = self._bisect(old, new, numbers)
        return Comparison(self._script, old, new, numbers, turns, release, _known_bugs(texts))

    def _turns(self, old: TrainingRun, new: TrainingRun) -> Turns | str:
        """Times both versions. That takes many runs, so a long script is cut short."""
        if old.has_failed or new.has_failed:
            return "a run failed"
        if old.report.was_stopped and not old.steps:
            return "the script has no steps at which to cut it short"
        steps = max(_LEAST_TIMED_STEPS, old.steps * _TIMED_SECONDS // old.ending.seconds)
        stop = Stop(
            min(steps, self._stop.steps) if steps < old.steps else self._stop.steps, math.inf
        )
        try:
            with (
                self._setup(old.cell) as (before, _),
                self._setup(new.cell, builds_to_keep=2) as (after, _),
                self._machine.gpus.turn(old.cell, True, self._case.is_distributed) as gpus,
            ):
                self._progress.doing("Timing both versions in turns, which --no-timing skips")
                before, after = (
                    stop.applied_to(replace(one, gpus=gpus)) for one in (before, after)
                )
                costs = (Slower(), UsesMoreMemory())
                return measure_in_turns(before, after, self._case.source, costs, _TIMING_SECONDS)
        except NoRoomYet:
            return "the two versions do not fit --max-disk together"

    def _numbers(self, old: TrainingRun, new: TrainingRun) -> Numbers:
        """Each further run is made only if the answer would be bad news without it."""
        numbers = compare_numbers(old, new, self._repeat, self._nudged)
        if numbers.answer not in AGREES and numbers.first and not self._repeat:
            self._repeat = self._run(old.cell, "repeat")
            numbers = compare_numbers(old, new, self._repeat, self._nudged)
        may_be_rounding = numbers.answer in (Answer.DIFFERENT, Answer.UNSTEADY) or (
            numbers.answer is Answer.NOT_COMPARED and numbers.first
        )
        if may_be_rounding and has_tensors(old) and not self._nudged:
            self._nudged = self._run(old.cell, "nudged")
            numbers = compare_numbers(old, new, self._repeat, self._nudged)
        return numbers

    def _bisect(self, old: TrainingRun, new: TrainingRun, numbers: Numbers) -> Release | None:
        """Finds the first version with the difference in the numbers, or else with the error."""
        cells = self._cells_between(old.cell, new.cell)
        if not (cells or self._plan.options.exact):
            return None
        if numbers.answer not in DIFFERS and error_of(old) == error_of(new):
            return None
        before, after = old.cell, new.cell
        known: dict[str, Outcome] = {}
        installed = [torch for torch, cell in cells.items() if self._machine.is_installed(cell)]

        def inside() -> list[str]:
            return [v for v, cell in cells.items() if before.version < cell.version < after.version]

        while version := middle(inside(), known, installed):
            known[version] = self._outcome(cells[version], old, new, numbers)
            if known[version] is Outcome.REPRODUCES:
                after = cells[version]
            elif known[version] is Outcome.PASSES:
                before = cells[version]
        return Release(before.torch, after.torch, tuple(self._releases_between(before, after)))

    def _releases_between(self, old: Cell, new: Cell) -> list[str]:
        return [v for v in self._machine.versions_between(old, new) if TorchVersion(v).is_release]

    def _cells_between(self, old: Cell, new: Cell) -> dict[str, Cell]:
        cells = list(self._cells[1:-1])
        for version in self._releases_between(old, new) if self._plan.options.exact else ():
            build = self._machine.concrete_build(old.cuda, version)
            cell = Cell(version, old.python, build)
            cells += [cell] if self._machine.can_provide(cell) else []
        return {cell.torch: cell for cell in sorted(cells, key=lambda cell: cell.order)}

    def _outcome(self, cell: Cell, old: TrainingRun, new: TrainingRun, sought: Numbers) -> Outcome:
        try:
            run = self._run(cell, "first")
        except HostError as problem:
            self._progress.note(str(problem))
            return Outcome.NOT_RUN
        if sought.answer not in DIFFERS:
            errors = {error_of(old): Outcome.PASSES, error_of(new): Outcome.REPRODUCES}
            return errors.get(error_of(run), Outcome.NOT_RUN)
        found = self._numbers(old, run)
        if found.answer in AGREES:
            return Outcome.PASSES
        if found.answer not in DIFFERS or not (found.first and sought.first):
            return Outcome.NOT_RUN
        if found.first.step.key == sought.first.step.key:
            return Outcome.REPRODUCES
        # A difference further on is another one. One further back hides the one that is sought.
        order = {step.key: n for n, step in enumerate(old.probe.recording.steps)}
        ours, theirs = (order.get(one.step.key, math.inf) for one in (found.first, sought.first))
        return Outcome.PASSES if ours > theirs else Outcome.NOT_RUN

    def _run(self, cell: Cell, role: Role, checkpoints: Pins = ()) -> TrainingRun:
        with self._setup(cell) as (setup, packages):
            self._progress.doing(f"Running on torch {cell.torch}{_PURPOSES[role]}")
            with self._machine.gpus.turn(cell, all_gpus=self._case.is_distributed) as gpus:
                setup = self._stop.applied_to(replace(setup, gpus=gpus))
                return record_training(setup, self._case.source, cell, packages, role, checkpoints)

    @contextmanager
    def _setup(self, cell: Cell, builds_to_keep: int = 0) -> Iterator[tuple[ScriptSetup, Pins]]:
        case, options = self._case, self._plan.options
        seconds = options.timeout or 2 * self._stop.seconds + _GRACE_SECONDS
        limits = Limits(seconds, options.max_memory, seconds)
        with open_cell(self._machine, cell, case, limits, builds_to_keep=builds_to_keep) as opened:
            if fault := opened.tester.smoke_test().fault:
                raise HostError(f"Cannot run on {cell.id}: {fault}.")
            setup = replace(
                opened.setup,
                arguments=case.arguments,
                variables=case.variables,
                ranks=case.ranks,
                files=case.files,
                script=self._script,
                public_text=case.source,
            )
            yield setup, opened.packages


def _cells_of(run: Run) -> list[Cell]:
    """An existing environment offers a CPU cell and a CUDA cell, of which one is taken."""
    (case,), flags = run.plan.cases, run.request.selection.flags
    if len(flags.python) > 1 or len(flags.cuda) > 1:
        raise InputError("A comparison changes only torch. Name one --python and one --cuda.")
    needs_gpu = set(flags.cuda) - {"cpu"} if flags.cuda else case.device == "cuda"
    on_device = [cell for cell in run.plan.cells if (cell.device == "cuda") == bool(needs_gpu)]
    cells = on_device or list(run.plan.cells)
    for problem in grouped(run.remarks.left_out) if len(cells) < 2 else ():
        raise InputError(f"{problem}. Choose other versions.")
    return cells


def _known_bugs(texts: list[str]) -> tuple[KnownBug, ...]:
    """The published bugs that these logs and warnings match."""
    if not texts:
        return ()
    index = read_finished_index() or published_findings([]).search_index()
    cases = {case["id"]: case for case in index.document["cases"]}
    levels = {
        match.case: match.basis.level
        for text in texts
        for match in find(index.entries, text)[:2]
        if match.basis.level is not Level.WORDS
    }
    return tuple(
        KnownBug(one["id"], one["title"], one["summary"], one["issue"], level is Level.SAME)
        for one, level in ((cases[name], level) for name, level in levels.items())
        if level is Level.SAME or Level.SAME not in levels.values()
    )

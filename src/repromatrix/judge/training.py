"""Decides whether a training run computes the same numbers on two releases, and where they part."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace

from repromatrix.judge.comparison import Agreement, Difference, differences, tolerance_for
from repromatrix.judge.outputs import is_number, lines_of
from repromatrix.judge.printed import NUMBER, as_values, results_in
from repromatrix.judge.training_rounding import MeasuredRounding
from repromatrix.model.recording import NO_RECORDING, Recording, Step, Value
from repromatrix.model.training import AGREES, Answer, FirstDifference, Numbers, TrainingRun

_ANSWERS = {
    Agreement.IDENTICAL: Answer.IDENTICAL,
    Agreement.ROUNDING: Answer.ROUNDING,
    Agreement.RANDOM_STREAM: Answer.RANDOM_STREAM,
    Agreement.UNSTEADY: Answer.UNSTEADY,
    Agreement.DIFFERENT: Answer.DIFFERENT,
}
# A speed, or a number with a label such as "time".
_MEASURE = re.compile(
    rf"(?i){NUMBER} ?\w*/s(ec)?\b"
    rf"|(time|elapsed|took|duration|seconds?|speed|throughput|memory|\b(mem|rss|dt|eta|pid)|/s(ec)?)"
    rf"\W{{1,4}}{NUMBER}"
)
# Later on, rounding may flip one ReLU, which changes the gradients at a stroke.
_STEPS_WITH_SURE_GRADIENTS = 3
# Once rounding has moved the loss by this much, the runs are two different runs.
_DRIFTED = 0.03
_SURELY_ROUNDING = 1e-4


def has_tensors(run: TrainingRun) -> bool:
    steps = run.probe.recording.steps
    return any(value.is_tensor and value.numbers for step in steps for value in step.values)


def compare_numbers(
    old: TrainingRun, new: TrainingRun, repeat: TrainingRun | None, nudged: TrainingRun | None
) -> Numbers:
    """`repeat` and `nudged` are further runs of the old release, if they have been made."""
    runs = (old, new, repeat or old)
    computed, printed = [_computed(one, old) for one in runs], [_printed(one, old) for one in runs]
    of_values = _differences(computed, _computed(nudged, old) if nudged else NO_RECORDING)
    of_text = _differences(printed, NO_RECORDING)

    branch = _first_branch(runs, computed)
    numbers = _first_that_matters(of_values, computed[1], branch)
    if not has_tensors(old):
        branch = branch or _first_branch(runs, printed)
        if numbers.answer in AGREES:
            in_text = _first_that_matters(of_text, printed[1], None)
            numbers = numbers if in_text.answer is Answer.IDENTICAL else in_text
        if numbers.answer in AGREES and branch and _texts(printed[0]) != _texts(printed[1]):
            numbers = Numbers(Answer.DIFFERENT, branch)
    elif numbers.answer is Answer.IDENTICAL:
        # Beside tensors, words are the script's commentary, such as the name of a new backend.
        numbers = _first_that_matters(_with_same_words(of_text, printed[1]), printed[1], None)

    is_incomplete = old.has_failed or new.has_failed or not (of_values or of_text)
    if numbers.answer in AGREES and (is_incomplete or (branch and not numbers.drifted_by)):
        numbers = Numbers(Answer.NOT_COMPARED, None if is_incomplete else branch)
    return replace(numbers, files=tuple(_files([*of_values, *of_text], numbers.answer)))


def _differences(runs: list[Recording], nudged: Recording) -> list[Difference]:
    old, new, repeat = runs
    return list(differences(old, new, repeat, MeasuredRounding(tolerance_for(old, new), nudged)))


def _first_that_matters(
    found: list[Difference], other: Recording, branch: FirstDifference | None
) -> Numbers:
    """Finds the first difference in a value that the user's code gets.

    A library's inner value is only a suspect, since it may mean something else in each release.
    But if a difference follows, it began there.
    """
    calls = {step.key: step.call for step in other.steps}
    steps = [(one, one.step) for one in found if one.step]
    is_sure = [_is_sure(step) and calls[step.key] == step.call for _, step in steps]
    last_sure = max((n for n, one in enumerate(is_sure) if one), default=-1)
    numbers = Numbers(Answer.IDENTICAL)
    suspects: list[Difference] = []
    for index, (one, step) in enumerate(steps):
        is_comparable = one.reference.form == one.other.form
        if not is_sure[index] and (index < last_sure or not is_comparable):
            if one.agreement > Agreement.ROUNDING and is_comparable:
                suspects.append(one)
            elif step.kind == "initial" and step.values[0].is_tensor and is_comparable:
                # Whatever set the weights before has since been overwritten.
                suspects = [other for other in suspects if " tensors" not in other.reference.form]
        elif one.agreement > Agreement.ROUNDING:
            return _traced_back(
                one, suspects, branch, [step for _, step in steps[: index + 1]], other
            )
        elif one.agreement is Agreement.ROUNDING:
            numbers = Numbers(Answer.ROUNDING, numbers.first or _as_first(one))
            if step.kind == "loss" and one.size > _DRIFTED:
                return replace(numbers, drifted_by=step.training_step)
        if step.kind == "weights" and one.agreement <= Agreement.ROUNDING:
            suspects.clear()
    return numbers


def _is_sure(step: Step) -> bool:
    if step.kind == "gradients":
        return step.training_step <= _STEPS_WITH_SURE_GRADIENTS
    return step.kind not in ("inner", "initial")


def _traced_back(
    found: Difference,
    suspects: list[Difference],
    branch: FirstDifference | None,
    so_far: list[Step],
    other: Recording,
) -> Numbers:
    """Finds where a difference began: at a suspect, a branch, or a draw that left another state."""
    is_unsteady = found.agreement is Agreement.UNSTEADY
    alike = (one for one in suspects if (one.agreement is Agreement.UNSTEADY) == is_unsteady)
    source = next(alike, found)
    first, answer = _as_first(source), _ANSWERS[source.agreement]
    if answer is Answer.RANDOM_STREAM:
        states = {step.key: step.random_state for step in other.steps}
        parted = next((one for one in so_far if one.random_state != states[one.key]), None)
        if parted and so_far.index(parted) < so_far.index(first.step):
            first = FirstDifference(parted, parted.values[0], parted.values[0], 0.0)
    if branch and not is_unsteady and branch.step.training_step <= first.step.training_step:
        first = branch
    return Numbers(answer, first)


def _as_first(found: Difference) -> FirstDifference:
    assert found.step
    return FirstDifference(found.step, found.reference, found.other, found.size)


def _first_branch(
    runs: tuple[TrainingRun, ...], recordings: list[Recording]
) -> FirstDifference | None:
    """The first line that only one release ran, unless two runs of the old one differ in it too."""
    old, new, repeat = (
        {one.key: one for one in recording.steps if one.kind not in ("inner", "initial", "file")}
        for recording in recordings
    )
    cut = [one.steps for one in runs[:2] if one.report.was_stopped or one.has_failed]
    lone = [
        *(FirstDifference(old[k], old[k].values[0], None, math.inf) for k in old if k not in new),
        *(FirstDifference(new[k], None, new[k].values[0], math.inf) for k in new if k not in old),
    ]
    steady = (one for one in lone if (one.step.key in old) == (one.step.key in repeat))
    shared = (one for one in steady if not cut or 0 < one.step.training_step <= min(cut))
    return min(shared, key=lambda one: one.step.training_step, default=None)


def _computed(run: TrainingRun, old: TrainingRun) -> Recording:
    steps = [step for step in run.probe.recording.steps if step.kind != "text"]
    if run.has_failed:
        # The line that failed has only a part of its values.
        steps = steps[:-2]
    for file in run.report.files if _came_as_far(run, old) else ():
        if file.tensors:
            steps.append(Step(file.name, 0, 0, "", (file.tensors,), kind="file"))
    return replace(run.probe.recording, steps=tuple(steps))


def _came_as_far(run: TrainingRun, old: TrainingRun) -> bool:
    """Whether the run got as far as the old one, so that their saved files can be compared."""
    is_cut = run.report.was_stopped or old.report.was_stopped
    return not run.has_failed and (not is_cut or 0 < run.steps == old.steps)


def _printed(run: TrainingRun, old: TrainingRun) -> Recording:
    is_all_there_is = not has_tensors(old)

    def values(text: str) -> tuple[Value, ...]:
        for version in (*run.probe.torch, run.cell.torch):
            text = text.replace(version, "<version>")
        lines = lines_of(_MEASURE.sub("<measure>", results_in(text)))
        tokens = tuple(token for line in lines for token in line.tokens)
        # A number that stands in for a tensor is unsteady if it varies, and not just left out.
        return tuple(
            replace(value, is_tensor=is_all_there_is and is_number(token))
            for token, value in zip(tokens, as_values(tokens), strict=True)
        ) or (Value(""),)

    steps = [
        replace(step, values=values(step.values[0].form), random_state=0, drew_random=False)
        for step in run.probe.recording.steps
        # What a library prints has its own timings and progress bars.
        if step.kind == "text" and (step.call == "print" or is_all_there_is)
    ]
    for file in run.report.files if _came_as_far(run, old) else ():
        if file.text:
            steps.append(Step(file.name, 0, 0, "", values(file.text), kind="file"))
        if not (file.tensors or file.is_checkpoint) and len(file.text.encode()) < file.size:
            steps.append(Step(file.name, 0, 1, "", (Value(f"bytes {file.digest}"),), kind="file"))
    return Recording(tuple(steps))


def _texts(recording: Recording) -> list[tuple[Value, ...]]:
    return [step.values for step in recording.steps]


def _with_same_words(found: list[Difference], other: Recording) -> list[Difference]:
    def words(step: Step) -> list[str]:
        return [one.form for one in step.values if not (one.is_float or is_number(one.form))]

    theirs = {step.key: words(step) for step in other.steps}
    return [one for one in found if one.step and words(one.step) == theirs[one.step.key]]


def _files(found: list[Difference], answer: Answer) -> Iterator[tuple[str, Answer, float]]:
    worst: dict[str, Difference] = {}
    for one in sorted(found, key=lambda one: one.agreement):
        if one.step and one.step.kind == "file":
            worst[one.step.file] = one
    for name, one in sorted(worst.items()):
        own = _ANSWERS[one.agreement]
        if own not in AGREES and answer in AGREES:
            # Its words or its bytes differ, or it holds numbers that rounding has moved.
            is_rounded = answer is Answer.ROUNDING and one.reference.is_float
            own = Answer.ROUNDING if is_rounded else Answer.NOT_COMPARED
        elif answer not in AGREES and one.size > _SURELY_ROUNDING:
            # The nudged run may have moved as far, but here a cause is known.
            own = answer
        yield name, own, one.size

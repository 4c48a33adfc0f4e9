"""Compares an attempt with runs of the same script that had compiling switched off."""

import re
from dataclasses import replace

from repromatrix.judge.comparison import Agreement, Difference, compare_runs
from repromatrix.judge.evidence import Evidence, about_error, describe_exception, without_log_noise
from repromatrix.judge.false_pass import swallowed_errors
from repromatrix.judge.outputs import Line, lines_of
from repromatrix.judge.printed import as_values, results_in
from repromatrix.judge.signatures import signatures_of
from repromatrix.model.observations import ProbeReport
from repromatrix.model.reason import Code, Reason
from repromatrix.model.recording import COMPILED_CALL, Recording, Step
from repromatrix.model.records import ATTEMPT_MARK, EagerRun
from repromatrix.model.text import first_line

DIFFERS = frozenset({Code.DIFFERS_FROM_EAGER, Code.FAILS_ONLY_COMPILED, Code.FAILS_ONLY_IN_EAGER})
AGREES = frozenset({Code.SAME_AS_EAGER, Code.SAME_ERROR_AS_EAGER})

_PYTEST_SUMMARY = re.compile(
    r"^=+ (?:warnings summary|PASSES|short test summary)|^[= ]*\d+ passed", re.MULTILINE
)
_NOT_CLOSE = re.compile(r"are not (close|equal)|Not equal to tolerance|do not match")
# A test runner's traceback, which leaves out the frames of the runner's own assertions.
_FAILED_TEST = re.compile(rf'File "{ATTEMPT_MARK}/work/.*\n(?:    .*\n)*AssertionError')
# The steps that stand for lines of output have this for their file.
_OUTPUT = "<output>"
_DOUBTS = {
    Agreement.UNCLEAR: Code.MAY_BE_ROUNDING,
    Agreement.RANDOM_STREAM: Code.MAY_BE_RANDOMNESS,
    Agreement.UNSTEADY: Code.UNSTEADY,
}


def ended_cleanly(run: EagerRun) -> bool:
    has_raised = any(one.where != "destructor" for one in run.probe.raised)
    return run.ending.exit_code == 0 and not has_raised


def compare_with_eager(evidence: Evidence) -> Reason:
    """Returns a reason in `DIFFERS` or `AGREES`, or else why the comparison settles nothing."""
    attempt = evidence.attempt
    if not attempt.eager:
        return Reason(Code.NOT_WATCHED, {"key": "differs-from-eager"})
    if not attempt.eager.runs:
        return Reason(Code.EAGER_RUN_FAILED)
    eager, again = attempt.eager.runs[0], attempt.eager.runs[-1]
    if not ended_cleanly(eager):
        return _compare_with_failed_run(evidence, eager)
    if found := _compare_caught_errors(evidence, eager):
        return found

    runs = [(attempt.eager.stdout, attempt.probe), *((r.stdout, r.probe) for r in (eager, again))]
    # A run that failed its own check stopped printing, which is no further difference.
    outputs = [[] if evidence.failed else _lines(stdout, probe) for stdout, probe in runs]
    length = max(map(len, outputs))
    compiled, reference, repeat = (
        _with_output(probe.recording, lines, length)
        for lines, (_, probe) in zip(outputs, runs, strict=True)
    )
    difference = compare_runs(reference, compiled, repeat)
    code = _meaning(difference, attempt.probe, eager.probe)
    if evidence.failed:
        has_excuse = code in (Code.MAY_BE_RANDOMNESS, Code.UNSTEADY) or _is_aware(eager.probe, True)
        if has_excuse or not _failed_its_own_check(evidence):
            return Reason(Code.NOTHING_TO_COMPARE)
        return Reason(Code.FAILS_ONLY_COMPILED, {"failure": signatures_of(evidence)[0].reason})
    is_in_output = not difference.step or difference.step.file == _OUTPUT
    if is_in_output and (attempt.ending.truncated or eager.ending.truncated):
        return Reason(Code.OUTPUT_CUT)
    if is_in_output and len(outputs[1]) != len(outputs[2]):
        return Reason(Code.UNSTEADY, {"difference": "the number of lines that they print"})
    if code is not Code.SAME_AS_EAGER:
        return Reason(code, {"difference": _describe(difference, outputs[0], outputs[1])})
    has_result = any(step.call == COMPILED_CALL for step in compiled.steps)
    is_checked = has_result or attempt.probe.trace.printed_result or attempt.probe.trace.ran_check
    return Reason(code if is_checked else Code.NOTHING_TO_COMPARE)


def _meaning(difference: Difference, compiled: ProbeReport, eager: ProbeReport) -> Code:
    agreement, step = difference.agreement, difference.step
    if agreement <= Agreement.ROUNDING:
        return Code.SAME_AS_EAGER
    if _is_aware(eager, not step or step.file == _OUTPUT):
        return Code.MAY_BE_OWN_BACKEND
    # This backend runs eager's own kernels, so it rounds and draws as eager does.
    is_exact = set(eager.backends) == {"eager"}
    may_be_harmless = {
        Agreement.UNCLEAR: not is_exact,
        Agreement.RANDOM_STREAM: not (is_exact or compiled.fallback_random),
        Agreement.UNSTEADY: True,
    }
    return _DOUBTS[agreement] if may_be_harmless.get(agreement) else Code.DIFFERS_FROM_EAGER


def _is_aware(eager: ProbeReport, is_shown_by_script: bool) -> bool:
    """Whether the script has its own backend, asks if it is compiled, or shows measurements."""
    measures = is_shown_by_script and eager.trace.read_measurements
    return "own" in eager.backends or eager.trace.asked_if_compiling or measures


def _compare_with_failed_run(evidence: Evidence, eager: EagerRun) -> Reason:
    """Compares an attempt whose eager run failed, as code that needs the compiler may.

    Eager's error counts only if the script catches it, and then makes the same call compiled.
    """
    error = next((one.links[0] for one in eager.probe.raised if one.where == "main"), None)
    message = error.message.strip().partition("\n")[0] if error else ""
    caught = (one.links[0].message for one in evidence.attempt.probe.trace.handled)
    if not (error and message and any(message in text for text in caught)):
        return Reason(Code.EAGER_RUN_FAILED)
    data = {"exception": describe_exception(error)}
    if not evidence.failed:
        return Reason(Code.FAILS_ONLY_IN_EAGER, data)
    is_same = any(message in link.message for link in evidence.links)
    return Reason(Code.SAME_ERROR_AS_EAGER, data) if is_same else Reason(Code.EAGER_RUN_FAILED)


def _compare_caught_errors(evidence: Evidence, eager: EagerRun) -> Reason | None:
    """Compares the errors that the two runs caught. Returns None if neither caught one."""
    ours, theirs = swallowed_errors(evidence.attempt.probe), swallowed_errors(eager.probe)
    if evidence.failed or not (ours or theirs):
        return None
    unmatched = [one.links for one in theirs]
    for handled in ours:
        classes = {name for link in handled.links for name in link.classes}
        same = next((chain for chain in unmatched if chain[0].classes[0] in classes), None)
        if not same:
            return about_error(Code.CAUGHT_ERROR, handled.links)
        unmatched.remove(same)
    if unmatched:
        return about_error(Code.FAILS_ONLY_IN_EAGER, unmatched[0])
    return about_error(Code.SAME_ERROR_AS_EAGER, theirs[0].links)


def _failed_its_own_check(evidence: Evidence) -> bool:
    """Whether its own check failed. Any other error may be another bug or a missing feature."""
    if not evidence.chains:
        return bool(evidence.exit_code) and not evidence.stopped_by
    first, *causes = evidence.chains[0]
    is_own = first.package in ("__main__", "unittest") and not causes
    if "AssertionError" not in first.classes:
        return is_own and bool(re.search(r"\b(assert|raise)\b", first.statement))
    is_from_test = not first.package and _FAILED_TEST.search(evidence.attempt.log)
    return bool(is_own or is_from_test or _NOT_CLOSE.search(first.message))


def _lines(stdout: str, probe: ProbeReport) -> list[Line]:
    text = "\n".join([_PYTEST_SUMMARY.split(stdout)[0], *probe.logged])
    return lines_of(results_in(without_log_noise(text)))


def _with_output(recording: Recording, lines: list[Line], length: int) -> Recording:
    """The output comes last, as one step a line. It alone shows what happened to Python objects."""
    tokens = [line.tokens for line in lines] + [()] * (length - len(lines))
    steps = (Step(_OUTPUT, n, 0, "print", as_values(one)) for n, one in enumerate(tokens))
    return replace(recording, steps=(*recording.steps, *steps))


def _describe(difference: Difference, compiled: list[Line], eager: list[Line]) -> str:
    step, theirs, ours = difference.step, difference.reference, difference.other
    assert step, "runs that differ have a step at which they do"
    if step.file == _OUTPUT:
        texts = [one[step.line].text if step.line < len(one) else "" for one in (compiled, eager)]
        same = next((n for n, pair in enumerate(zip(*texts, strict=False)) if len({*pair}) > 1), 0)
        # In a long line, the part around the first difference.
        shown = [first_line(text[same - 30 if same > 60 else 0 :], 80) for text in texts]
        return f"it printed '{shown[0]}', where eager prints '{shown[1]}'"
    place = f"line {step.line}" + ("" if step.file.startswith("repro_case") else f" of {step.file}")
    what = "the compiled call" if step.call == COMPILED_CALL else f"`{step.call}`"
    if ours.form != theirs.form:
        return f"{what} at {place} gave {ours.form}, where eager gives {theirs.form}"
    if ours.peak or not ours.numbers:
        return f"{what} at {place} gave a {ours.form} that differs from eager's"
    a, b = max(zip(ours.numbers, theirs.numbers, strict=True), key=lambda p: abs(p[0] - p[1]))
    return f"{what} at {place} gave {a:.8g}, where eager gives {b:.8g}"

"""Whether an attempt showed a symptom. Each kind of condition has one rule here."""

from dataclasses import replace
from typing import assert_never

from repromatrix.judge.eager import AGREES, DIFFERS, ended_cleanly
from repromatrix.judge.early_failure import is_api_mismatch
from repromatrix.judge.evidence import Evidence, about_error, unhandled, without_log_noise
from repromatrix.judge.logged import Logged, doubt_about_log, shown_in_log
from repromatrix.judge.patterns import fits_message
from repromatrix.judge.quotes import quote_shown
from repromatrix.judge.signatures import signatures_of
from repromatrix.model.reason import Code, Reason
from repromatrix.model.symptom import (
    DIFFERS_FROM_EAGER,
    BreaksGraph,
    Condition,
    Crashes,
    Declared,
    DiffersFromEager,
    Exits,
    Hangs,
    Prints,
    PrintsWrongOutput,
    Raises,
    Recompiles,
    RunsOutOfMemory,
    Slower,
    Symptom,
    UsesMoreMemory,
    Warns,
    Worded,
)
from repromatrix.model.text import first_line


def shown_by(symptom: Symptom, evidence: Evidence, compared: Reason) -> Reason | None:
    """What showed the symptom, if all its conditions hold. `compared` is from the eager runs."""
    if symptom == DIFFERS_FROM_EAGER:
        return compared if compared.code in DIFFERS else None
    reasons = [_shown(one, symptom, evidence, compared) for one in symptom.conditions]
    return reasons[0] if all(reasons) else None


def _shown(
    condition: Condition, symptom: Symptom, evidence: Evidence, compared: Reason
) -> Reason | None:
    attempt = evidence.attempt
    match condition:
        case Raises():
            return _raised(condition, evidence)
        case Warns() | Recompiles() | BreaksGraph():
            return shown_in_log(condition, evidence)
        case Prints() | PrintsWrongOutput():
            text = first_line(" ".join(_printed(condition, evidence.output).split()))
            return Reason(Code.PRINTED, {"text": text}) if text else None
        case Crashes(signal) if signal == attempt.ending.signal:
            return Reason(Code.CRASH, {"signal": signal})
        case Crashes(signal):
            has_died = signal in attempt.probe.dead_workers
            return Reason(Code.WORKER_DIED, {"ending": signal}) if has_died else None
        case Hangs() | RunsOutOfMemory():
            # A slow or crowded machine looks like either, until the attempt runs alone.
            limit = "time" if isinstance(condition, Hangs) else "memory"
            is_shown = attempt.limits.isolated_retry and evidence.stopped_by == limit
            return signatures_of(evidence)[0].reason if is_shown else None
        case Exits(0):
            return None if evidence.failed else Reason(Code.EXIT_MEANS_BUG)
        case Exits(status):
            is_shown = _exited_with(status, symptom, evidence)
            return signatures_of(evidence)[0].reason if is_shown else None
        case DiffersFromEager():
            # Beside other conditions, which give the reason, it says that eager does not meet them.
            return None if _doubt_from_eager(symptom, evidence, compared) else compared
        case Slower() | UsesMoreMemory():
            return None
        case _:
            assert_never(condition)


def _raised(condition: Raises, evidence: Evidence) -> Reason | None:
    """Finds the symptom's exception. A class alone fits too much, so it must be unhandled."""
    if condition.names_a_message:
        chains = [*evidence.chains, *evidence.of_helpers, *evidence.noise]
    else:
        chains = [unhandled(chain) for chain in evidence.chains if not is_api_mismatch(chain)]
    matches = [
        link
        for chain in chains
        for link in chain
        if condition.exception in (None, *link.classes) and fits_message(condition, link.message)
    ]
    # The innermost says it most plainly.
    innermost = min(matches, key=lambda link: len(link.message), default=None)
    return about_error(Code.EXCEPTION, (innermost,)) if innermost else None


def _printed(condition: Condition, output: str) -> str:
    """The text that a condition asks for, or "" if the output does not have it."""
    match condition:
        case Prints(text) if text in output:
            return text
        case PrintsWrongOutput(str(wrong), right):
            return wrong if quote_shown(without_log_noise(output), wrong, right) == "wrong" else ""
    return ""


def _exited_with(status: int, symptom: Symptom, evidence: Evidence) -> bool:
    probe = evidence.attempt.probe
    if f"exit {status}" in probe.dead_workers and not evidence.chains:
        return True
    # Python exits 1 after any uncaught exception, which is not what a bare code means.
    is_uncaught = any(one.where == "main" for one in probe.raised) and probe.requested_exit is None
    if is_uncaught and not (symptom.find(Raises) or is_specific(symptom)):
        return False
    return status == evidence.exit_code


def _doubt_from_eager(symptom: Symptom, evidence: Evidence, compared: Reason) -> Reason | None:
    comparison = evidence.attempt.eager
    if not (comparison and comparison.runs and ended_cleanly(comparison.runs[0])):
        return Reason(Code.EAGER_RUN_FAILED) if comparison else compared
    is_printed = any(_printed(one, comparison.runs[0].log) for one in symptom.conditions)
    # A report may quote a difference in the last digits, and only wonder about it.
    is_nearly = symptom.find(PrintsWrongOutput) and compared.code in AGREES
    return Reason(Code.EAGER_PRINTS_IT_TOO) if is_printed or is_nearly else None


def is_specific(symptom: Symptom) -> bool:
    """Whether it names some text, so that its author can have meant even a set-up problem."""
    worded = symptom.find(Worded)
    has_output = symptom.find(Prints) or symptom.find(PrintsWrongOutput)
    return bool(has_output or (worded and worded.names_a_message))


def printed_right_output(symptom: Symptom, evidence: Evidence) -> bool:
    quotes = symptom.find(PrintsWrongOutput)
    shown = quotes and quote_shown(evidence.own_output, quotes.wrong_output, quotes.right_output)
    return shown == "right"


def doubt_about_pass(
    symptom: Symptom, evidence: Evidence, declared: Declared, compared: Reason
) -> Reason | None:
    """A sign that the symptom may have shown in a run that ended cleanly."""
    if symptom == DIFFERS_FROM_EAGER:
        return None if compared.code in AGREES else compared
    attempt, is_compared = evidence.attempt, bool(symptom.find(DiffersFromEager))
    is_printed = any(_printed(condition, evidence.output) for condition in symptom.conditions)
    if is_compared and (is_printed or not attempt.eager):
        return _doubt_from_eager(symptom, evidence, compared)
    if any(isinstance(one, Prints | PrintsWrongOutput | Logged) for one in symptom.conditions):
        if attempt.ending.truncated:
            return Reason(Code.OUTPUT_CUT)
        if attempt.probe.trace.output_held_back:
            return Reason(Code.OUTPUT_HELD_BACK)

    for condition in symptom.conditions:
        match condition:
            case Slower() | UsesMoreMemory():
                # analysis/costs.py settles this, from the attempts of several versions.
                return Reason(Code.COST_NOT_COMPARED)
            case PrintsWrongOutput(_, None) if is_compared and compared.code not in DIFFERS:
                # With no right output, eager's stands in for it.
                if compared.code is Code.EAGER_RUN_FAILED:
                    return compared
            case PrintsWrongOutput(_, right) if not printed_right_output(symptom, evidence):
                line = first_line(evidence.own_output.rpartition("\n")[2])
                code = Code.NEITHER_OUTPUT if right else Code.NO_RIGHT_OUTPUT
                return Reason(code, {"line": line})
            case Warns() | Recompiles() | BreaksGraph():
                if doubt := doubt_about_log(condition, evidence, declared):
                    return doubt
            case Raises():
                # A library may have caught the error, and printed it.
                is_worded = condition.names_a_message and evidence.own_output
                if is_worded and fits_message(condition, evidence.own_output):
                    return Reason(Code.PRINTED_SYMPTOM)
                # A script that looks for the bug's own error may note it in silence.
                caught = tuple(one.links for one in attempt.probe.trace.handled)
                if shown := _raised(condition, replace(evidence, chains=caught)):
                    return Reason(Code.CAUGHT_ERROR, shown.data)
    return None

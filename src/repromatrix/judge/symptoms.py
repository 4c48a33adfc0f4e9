"""Whether an attempt showed a symptom."""

import itertools
import re
from dataclasses import replace

from repromatrix.judge.eager import DIFFERS, compare_with_eager, ended_cleanly
from repromatrix.judge.evidence import (
    Chain,
    Evidence,
    describe_exception,
    root_cause,
    without_log_noise,
)
from repromatrix.judge.logged import doubt_about_log, is_logged, shown_in_log
from repromatrix.judge.outputs import has_quote
from repromatrix.judge.patterns import fits_message, is_found
from repromatrix.judge.signatures import signatures_of
from repromatrix.judge.tracebacks import WRAPPERS
from repromatrix.model.case import DIFFERS_FROM_EAGER, Case, Symptom
from repromatrix.model.reason import Code, Reason
from repromatrix.model.records import ExceptionInfo
from repromatrix.model.text import first_line

# What a torch says that is too old, or too new, for a script. The group names what lacks it.
_API_MISMATCH = re.compile(
    r"(\w+)(?:\.\w+)?\(\) (?:got an unexpected keyword|received an invalid combination"
    r"|takes .{1,40} positional argument)|'(\w+)' (?:object )?has no attribute"
    r"|Invalid backend|Unrecognized mode|Unexpected optimization option"
)
# How torch refuses bad input, and what only looks like that.
_REFUSALS = ("RuntimeError", "ValueError", "TypeError", "IndexError", "TorchRuntimeError")
_NO_REFUSAL = re.compile(r"(?i)INTERNAL ASSERT|not (yet )?(implemented|supported)")


def shown_by(symptom: Symptom, evidence: Evidence, case: Case) -> Reason | None:
    """What showed the symptom, or None if it did not show."""
    if symptom == DIFFERS_FROM_EAGER:
        compared = compare_with_eager(evidence, case)
        return compared if compared.code in DIFFERS else None
    attempt = evidence.attempt
    deaths = attempt.probe.dead_workers
    # A slow or crowded machine looks like a hang or an OOM, until the attempt runs alone.
    limit = evidence.stopped_by if attempt.limits.isolated_retry else None
    if (
        (symptom.hang and limit != "time")
        or (symptom.oom and limit != "memory")
        or (symptom.signal and symptom.signal not in (attempt.ending.signal, *deaths))
        or (symptom.exit is not None and not _has_exit_code(symptom, evidence))
        or not _is_printed(symptom, evidence.output)
        or (symptom.differs_from_eager and _doubt_from_eager(symptom, evidence, case))
    ):
        return None
    if is_logged(symptom):
        return shown_in_log(symptom, evidence)
    if symptom.exception or _names_a_message(symptom):
        matches = [one for one in _candidates(symptom, evidence, case) if _matches(symptom, one)]
        if not matches:
            return None
        # The innermost says it most plainly.
        innermost = min(matches, key=lambda link: len(link.message))
        return Reason(Code.EXCEPTION, {"exception": describe_exception(innermost)})
    if text := symptom.output or symptom.wrong_output:
        return Reason(Code.PRINTED, {"text": first_line(" ".join(text.split()))})
    if symptom.signal and symptom.signal == attempt.ending.signal:
        return Reason(Code.CRASH, {"signal": symptom.signal})
    if symptom.signal:
        return Reason(Code.WORKER_DIED, {"ending": symptom.signal})
    if symptom.exit == 0:
        return Reason(Code.EXIT_MEANS_BUG)
    # The right output alone can tell a pass, but never the bug.
    return None if symptom.right_output else signatures_of(evidence)[0].reason


def _is_printed(symptom: Symptom, output: str) -> bool:
    if symptom.output and symptom.output not in output:
        return False
    wrong, right = symptom.wrong_output, symptom.right_output
    if not wrong:
        return True
    own = without_log_noise(output)
    is_part_of_right = right and has_quote(right, wrong) and has_quote(own, right)
    return has_quote(own, wrong) and not is_part_of_right


def _doubt_from_eager(symptom: Symptom, evidence: Evidence, case: Case) -> Reason | None:
    """Beside other keys, `differs-from-eager` says that those do not hold in eager."""
    comparison = evidence.attempt.eager
    if not comparison:
        return Reason(Code.NOT_WATCHED, {"key": "differs-from-eager"})
    if not comparison.runs or not ended_cleanly(comparison.runs[0]):
        return Reason(Code.EAGER_RUN_FAILED)
    names_text = symptom.output or symptom.wrong_output
    if names_text and _is_printed(symptom, comparison.runs[0].log):
        return Reason(Code.EAGER_PRINTS_IT_TOO)
    # A report may quote a difference in the last digits, and only wonder about it.
    if symptom.wrong_output and compare_with_eager(evidence, case).code is Code.SAME_AS_EAGER:
        return Reason(Code.EAGER_PRINTS_IT_TOO)
    return None


def _has_exit_code(symptom: Symptom, evidence: Evidence) -> bool:
    probe = evidence.attempt.probe
    if symptom.exit == 0:
        return not evidence.failed
    if f"exit {symptom.exit}" in probe.dead_workers and not evidence.chains:
        return True
    # Python exits 1 after any uncaught exception, which is not what a bare code means.
    is_uncaught = any(one.where == "main" for one in probe.raised) and probe.requested_exit is None
    if is_uncaught and not (symptom.exception or is_specific(symptom)):
        return False
    return symptom.exit == evidence.exit_code


def _candidates(symptom: Symptom, evidence: Evidence, case: Case) -> list[ExceptionInfo]:
    """A message tells the bug wherever it was raised. A class alone fits too much else."""
    if _names_a_message(symptom):
        chains = (*evidence.chains, *evidence.of_helpers, *evidence.noise)
        return [link for chain in chains for link in chain]
    chains = tuple(chain for chain in evidence.chains if not _is_api_mismatch(chain, case))
    return [link for chain in chains for link in _unhandled(chain)]


def _unhandled(chain: Chain) -> Chain:
    # Inside torch's wrappers, one error is often raised while handling the real one.
    is_torchs = not WRAPPERS.isdisjoint(chain[0].classes)
    return tuple(
        itertools.takewhile(
            lambda link: link.relation != "handled" or (is_torchs and not link.statement), chain
        )
    )


def _is_api_mismatch(chain: Chain, case: Case) -> bool:
    for link in _unhandled(chain):
        if found := _API_MISMATCH.search(link.message[:300]):
            name = found[1] or found[2]
            return name != "NoneType" and not re.search(rf"\b(def|class) {name}\b", case.source)
    return False


def refusal_of_input(evidence: Evidence, case: Case) -> Reason | None:
    """The error that a script with no check of its own gets at its last step, once it is fixed."""
    if case.traits.checks or len(evidence.chains) != 1 or evidence.exit_code != 1:
        return None
    (chain,) = evidence.chains
    error, statement = root_cause(chain), chain[0].statement
    is_refusal = error.classes[0] in _REFUSALS and not _NO_REFUSAL.search(error.message)
    is_at_the_end = bool(statement) and statement in case.traits.last_step
    if not (is_refusal and is_at_the_end) or _is_api_mismatch(chain, case):
        return None
    return Reason(Code.ERROR_MEANS_NO_BUG, {"exception": describe_exception(error)})


def _matches(symptom: Symptom, link: ExceptionInfo) -> bool:
    has_class = not symptom.exception or symptom.exception in link.classes
    return has_class and fits_message(symptom, link.message)


def is_specific(symptom: Symptom) -> bool:
    """Whether the author can have meant a failure that looks like a set-up problem."""
    return _names_a_message(symptom) or bool(symptom.output or symptom.wrong_output)


def doubt_about_pass(symptom: Symptom, evidence: Evidence, case: Case) -> Reason | None:
    """A sign that the symptom may have shown in a run that ended cleanly."""
    if symptom == DIFFERS_FROM_EAGER:
        compared = compare_with_eager(evidence, case)
        return None if compared.code is Code.SAME_AS_EAGER else compared
    if symptom.differs_from_eager:
        is_printed = (symptom.output or symptom.wrong_output) and _is_printed(
            symptom, evidence.output
        )
        if is_printed or not evidence.attempt.eager:
            return _doubt_from_eager(symptom, evidence, case)
        # Eager stands in for the right output.
        symptom = replace(symptom, wrong_output=None, output=symptom.output or symptom.wrong_output)
    quotes = symptom.wrong_output or symptom.right_output
    if symptom.output or quotes or is_logged(symptom):
        if evidence.attempt.ending.truncated:
            return Reason(Code.OUTPUT_CUT)
        if case.traits.runs_tests and re.search(r"\bbuffer ?= ?True", case.source):
            return Reason(Code.OUTPUT_HELD_BACK)
    if quotes and not has_quote(evidence.own_output, symptom.right_output or ""):
        code = Code.NEITHER_OUTPUT if symptom.right_output else Code.NO_RIGHT_OUTPUT
        return Reason(code, {"line": first_line(evidence.own_output.rpartition("\n")[2], 100)})
    if is_logged(symptom) and (doubt := doubt_about_log(symptom, evidence, case)):
        return doubt
    return _doubt_about_caught_error(symptom, evidence, case)


def _doubt_about_caught_error(symptom: Symptom, evidence: Evidence, case: Case) -> Reason | None:
    printed = evidence.own_output
    if (symptom.message and symptom.message in printed) or (
        symptom.pattern and printed and is_found(symptom.pattern, printed)
    ):
        return None if symptom.recompiles or symptom.graph_break else Reason(Code.PRINTED_SYMPTOM)
    if symptom.exception and not _names_a_message(symptom) and case.traits.returns_bare_messages:
        return Reason(Code.MAY_HIDE_ERROR)
    return None


def _names_a_message(symptom: Symptom) -> bool:
    return bool(symptom.message or symptom.pattern)

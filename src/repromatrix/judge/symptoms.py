"""Whether an attempt showed a symptom."""

from repromatrix.judge.evidence import Evidence, describe_exception
from repromatrix.judge.patterns import is_found
from repromatrix.judge.signatures import signatures_of
from repromatrix.model.case import Symptom
from repromatrix.model.reason import Code, Reason
from repromatrix.model.records import ExceptionInfo
from repromatrix.model.text import first_line

# Nearly every failure of torch or of a script's set-up is one of these.
_BROAD_CLASSES = ("BaseException", "Exception", "RuntimeError", "OSError")


def shown_by(symptom: Symptom, evidence: Evidence) -> Reason | None:
    """What showed the symptom, or None if it did not show."""
    attempt = evidence.attempt
    deaths = attempt.probe.dead_workers
    # A slow or crowded machine looks like a hang or an OOM, until the attempt runs alone.
    limit = evidence.stopped_by if attempt.limits.isolated_retry else None
    if (
        (symptom.hang and limit != "time")
        or (symptom.oom and limit != "memory")
        or (symptom.signal and symptom.signal not in (attempt.ending.signal, *deaths))
        or (symptom.exit is not None and not _has_exit_code(symptom, evidence))
        or (symptom.output and symptom.output not in evidence.output)
    ):
        return None
    if symptom.exception or _names_a_message(symptom):
        links = evidence.links
        if _names_a_message(symptom):
            links += [link for chain in evidence.noise for link in chain]
        matches = [link for link in links if matches_exception(symptom, link)]
        if not matches:
            return None
        # The innermost says it most plainly.
        innermost = min(matches, key=lambda link: len(link.message))
        return Reason(Code.EXCEPTION, {"exception": describe_exception(innermost)})
    if symptom.output:
        return Reason(Code.PRINTED, {"text": first_line(symptom.output)})
    if symptom.signal and symptom.signal == attempt.ending.signal:
        return Reason(Code.CRASH, {"signal": symptom.signal})
    if symptom.signal:
        return Reason(Code.WORKER_DIED, {"ending": symptom.signal})
    return signatures_of(evidence)[0].reason


def _has_exit_code(symptom: Symptom, evidence: Evidence) -> bool:
    probe = evidence.attempt.probe
    if f"exit {symptom.exit}" in probe.dead_workers and not evidence.chains:
        return True
    # Python exits 1 after any uncaught exception, which is not what a bare code means.
    is_uncaught = any(one.where == "main" for one in probe.raised)
    if is_uncaught and probe.requested_exit is None and not is_specific(symptom):
        return False
    return symptom.exit == evidence.exit_code


def matches_exception(symptom: Symptom, link: ExceptionInfo) -> bool:
    return (
        (not symptom.exception or symptom.exception in link.classes)
        and (not symptom.message or symptom.message in link.message)
        and (not symptom.pattern or is_found(symptom.pattern, link.message))
    )


def is_specific(symptom: Symptom) -> bool:
    """Whether the author can have meant a failure that looks like a set-up problem."""
    names_a_class = bool(symptom.exception) and symptom.exception not in _BROAD_CLASSES
    return names_a_class or _names_a_message(symptom) or bool(symptom.output)


def doubt_about_pass(symptom: Symptom, evidence: Evidence) -> Reason | None:
    """A sign that the symptom may have shown in a run that ended cleanly."""
    if symptom.output and evidence.attempt.ending.truncated:
        return Reason(Code.OUTPUT_CUT)
    printed = evidence.own_output
    if (symptom.message and symptom.message in printed) or (
        symptom.pattern and printed and is_found(symptom.pattern, printed)
    ):
        return Reason(Code.PRINTED_SYMPTOM)
    return None


def _names_a_message(symptom: Symptom) -> bool:
    return bool(symptom.message or symptom.pattern)

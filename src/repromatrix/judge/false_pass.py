"""Recognises a script that ended cleanly without having reached what it tests."""

import re

from repromatrix.judge.evidence import Evidence, describe_exception, root_cause
from repromatrix.model.case import Case, Traits
from repromatrix.model.reason import Code, Reason
from repromatrix.model.text import first_line

_NEEDS = re.compile(r"\b(cuda|gpus?|triton|bfloat16)\b", re.IGNORECASE)
_SKIPS = re.compile(r"\bskip(ping|ped)?\b", re.IGNORECASE)
_LACKS = re.compile(
    r"\b(not (available|found|installed)|unavailable|require[sd]|needs?|no (cuda|gpus?))\b",
    re.IGNORECASE,
)
_GOES_ON = re.compile(r"cudagraph|\b(using|use|to|on) (the )?cpu\b", re.IGNORECASE)
_TESTS_RAN = re.compile(r"^Ran [1-9]\d* tests? in |\b[1-9]\d{0,8} passed\b", re.MULTILINE)
_TESTS_SET_ASIDE = re.compile(
    r"^OK \(.{0,99}(skipped|expected failures)=|\d (skipped|xfailed)\b.{0,99} in [\d.]+s",
    re.MULTILINE,
)


def false_pass(evidence: Evidence, case: Case) -> Reason | None:
    """Why a clean exit is not a pass."""
    attempt = evidence.attempt
    probe = attempt.probe
    if probe.end != "normal":
        return Reason(Code.ABRUPT_END)
    if case.traits.never_called:
        return Reason(Code.NEVER_CALLED, {"name": case.traits.never_called})
    if case.traits.runs_tests and not _TESTS_RAN.search(evidence.output):
        return Reason(Code.NO_TEST_RAN)
    if _TESTS_SET_ASIDE.search(evidence.output):
        return Reason(Code.TEST_SKIPPED)
    if evidence.survived:
        error = describe_exception(root_cause(evidence.survived[-1]))
        return Reason(Code.PRINTED_TRACEBACK, {"exception": error})
    if report := _report_of_caught_error(evidence.own_output, case.traits):
        return Reason(Code.CAUGHT_ERROR, {"line": first_line(report)})
    if notice := _skip_notice(evidence):
        return Reason(Code.SKIPPED_WORK, {"line": first_line(notice)})
    if case.device == "cuda" and attempt.smoke_test.sees_gpu_use and not probe.used_gpu:
        return Reason(Code.GPU_UNUSED)
    return _nothing_compiled(evidence, case) if case.compiles else None


def _nothing_compiled(evidence: Evidence, case: Case) -> Reason | None:
    attempt = evidence.attempt
    for failure in attempt.probe.compile_failures:
        if not failure.graph_break or case.traits.hides_graph_breaks:
            data = {"exception": failure.exception, "message": first_line(failure.message, 100)}
            return Reason(Code.COMPILE_FAILURE_SWALLOWED, data)
    if attempt.smoke_test.sees_tracing and not attempt.probe.traced:
        return Reason(Code.NEVER_TRACED)
    return None


def _report_of_caught_error(output: str, traits: Traits) -> str | None:
    """A line that one of the script's `except` blocks printed."""
    for line in filter(str.strip, output.split("\n") if traits.prints_on_error else ()):
        # The longest phrase decides: "ok" may be part of "not ok". An empty one fits any line.
        phrases = (*traits.prints_otherwise, *traits.prints_on_error)
        best = max((phrase for phrase in phrases if phrase in line), key=len, default=None)
        if best in traits.prints_on_error:
            return line
    return None


def _skip_notice(evidence: Evidence) -> str | None:
    # Warnings count: Inductor only warns when it skips a bfloat16 frame on an old GPU.
    lines = [line for line in evidence.output.split("\n") if _SKIPS.search(line)]
    lines += [line for line in evidence.own_output.split("\n") if _LACKS.search(line)]
    return next((line for line in lines if _NEEDS.search(line) and not _GOES_ON.search(line)), None)

"""Recognises a script that ended cleanly without having reached what it tests."""

import re

from repromatrix.judge.evidence import Evidence, describe_exception, root_cause
from repromatrix.model.case import Case, Traits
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


def false_pass(evidence: Evidence, case: Case) -> str | None:
    """Why a clean exit is not a pass."""
    attempt = evidence.attempt
    probe = attempt.probe
    if probe.end != "normal":
        return "the script ended abruptly (os._exit or exec), so it may not have finished"
    if case.traits.never_called:
        return f"`{case.traits.never_called}` is defined, but never run"
    if case.traits.runs_tests and not _TESTS_RAN.search(evidence.output):
        return "no test ran"
    if _TESTS_SET_ASIDE.search(evidence.output):
        return "a test was skipped or expected to fail, and it may be the one that shows the bug"
    if evidence.survived:
        error = describe_exception(root_cause(evidence.survived[-1]))
        return f"the script printed an error and went on: {error}"
    if report := _report_of_caught_error(evidence.own_output, case.traits):
        return f"the script caught an error, but did not fail ({first_line(report)}): let it rise"
    if notice := _skip_notice(evidence):
        return f"the script skipped its work: {first_line(notice)}"
    if case.device == "cuda" and attempt.smoke_test.sees_gpu_use and not probe.used_gpu:
        return "the script never used the GPU"
    return _nothing_compiled(evidence, case) if case.compiles else None


def _nothing_compiled(evidence: Evidence, case: Case) -> str | None:
    attempt = evidence.attempt
    for failure in attempt.probe.compile_failures:
        if not failure.graph_break or case.traits.hides_graph_breaks:
            return (
                f"a compile failure was swallowed ({failure.exception}: "
                f"{first_line(failure.message, 100)}); if that is intended, set compiles = false"
            )
    if attempt.smoke_test.sees_tracing and not attempt.probe.traced:
        return "Dynamo never traced; if that is intended, set compiles = false"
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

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
    r"^OK \(.{0,99}(skipped|expected failures)="
    r"|\b[1-9]\d{0,8} (skipped|xfailed)\b.{0,99} in [\d.]+s",
    re.MULTILINE,
)
_OWN_WARNING = re.compile(r"^ *(?:\S*repro_case\.py|<?sys>?):\d+: \w+: (.*)", re.MULTILINE)
_ERROR_CLASS = re.compile(r"[a-z](Error|Exception|Failed)\b|\b(Unsupported|Exception)\b")


def false_pass(evidence: Evidence, case: Case) -> Reason | None:
    """Why a clean exit is not a pass."""
    return skipped_work(evidence, case) or _hidden_error(evidence, case) or _idle(evidence, case)


def skipped_work(evidence: Evidence, case: Case) -> Reason | None:
    if evidence.attempt.probe.end != "normal":
        return Reason(Code.ABRUPT_END)
    if case.traits.lacks_code:
        return Reason(Code.CODE_LEFT_OUT)
    if case.traits.never_called:
        return Reason(Code.NEVER_CALLED, {"name": case.traits.never_called})
    if case.traits.runs_tests and not _TESTS_RAN.search(evidence.output):
        return Reason(Code.NO_TEST_RAN)
    if _TESTS_SET_ASIDE.search(evidence.output):
        return Reason(Code.TEST_SKIPPED)
    if notice := _skip_notice(evidence):
        return Reason(Code.SKIPPED_WORK, {"line": first_line(notice)})
    return None


def nothing_checked(case: Case) -> Reason | None:
    """Why a clean exit says nothing, if there is no symptom to look for."""
    if case.traits.exits_zero_with_bug:
        return Reason(Code.EXIT_MAY_MEAN_BUG)
    if case.traits.prints_results and not case.traits.checks:
        return Reason(Code.NOT_COMPARED if case.compiles else Code.NOTHING_CHECKED)
    return None


def _hidden_error(evidence: Evidence, case: Case) -> Reason | None:
    if evidence.survived:
        error = describe_exception(root_cause(evidence.survived[-1]))
        return Reason(Code.PRINTED_TRACEBACK, {"exception": error})
    for chain in evidence.of_helpers:
        # That is how a script asks whether a package is there.
        if "ImportError" not in chain[0].classes or chain[0].statement:
            return Reason(Code.HELPER_FAILED, {"exception": describe_exception(root_cause(chain))})
    if case.traits.prints_on_error or case.traits.returns_errors:
        for line in [*evidence.own_output.split("\n"), *_OWN_WARNING.findall(evidence.output)]:
            if is_report_of_error(line, case.traits):
                return Reason(Code.CAUGHT_ERROR, {"line": first_line(line)})
    return None


def is_report_of_error(line: str, traits: Traits) -> bool:
    """Whether it comes from one of the script's `except` blocks."""
    if traits.returns_errors and _ERROR_CLASS.search(line):
        return True
    # The longest phrase decides: "ok" may be part of "not ok". An empty one fits any line.
    phrases = (*traits.prints_otherwise, *traits.prints_on_error)
    best = max((phrase for phrase in phrases if phrase in line), key=len, default=None)
    return bool(line.strip()) and best in traits.prints_on_error


def _idle(evidence: Evidence, case: Case) -> Reason | None:
    attempt = evidence.attempt
    needs_gpu = case.device == "cuda" and not attempt.on_cpu
    if needs_gpu and attempt.smoke_test.sees_gpu_use and not attempt.probe.used_gpu:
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


def _skip_notice(evidence: Evidence) -> str | None:
    # Warnings count: Inductor only warns when it skips a bfloat16 frame on an old GPU.
    lines = [line for line in evidence.output.split("\n") if _SKIPS.search(line)]
    lines += [line for line in evidence.own_output.split("\n") if _LACKS.search(line)]
    return next((line for line in lines if _NEEDS.search(line) and not _GOES_ON.search(line)), None)

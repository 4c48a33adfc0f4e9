"""Recognises a script that ended cleanly without having reached what it tests."""

import re

from repromatrix.judge.early_failure import is_setup_problem, lacks_feature
from repromatrix.judge.evidence import Evidence, about_error, looks_for_package, root_cause
from repromatrix.model.observations import Chain, Handled, ProbeReport
from repromatrix.model.reason import Code, Reason
from repromatrix.model.symptom import Declared
from repromatrix.model.text import first_line

# What unittest and pytest say of a run.
_TESTS_SET_ASIDE = re.compile(
    r"^OK \(.{0,99}(skipped|expected failures)="
    r"|\b[1-9]\d{0,8} (skipped|xfailed)\b.{0,99} in [\d.]+s",
    re.MULTILINE,
)
# What Python itself says of work that it did not do. A group is the reason's data.
_LEFT_UNDONE = {
    Code.NEVER_CALLED: r"RuntimeWarning: coroutine '(?P<name>[\w.<>]+)' was never awaited",
    Code.ALWAYS_TRUE: r"SyntaxWarning: assertion is always true",
    Code.HELPER_FAILED: r"python[\d.]*: (?P<exception>can't open file .{0,200})",
}
# Inductor only warns when it leaves a function uncompiled on an old GPU.
_FRAME_SKIPPED = re.compile(r"does not support \w+ compilation natively, skipping")
# Code catches these by name in its ordinary course.
_ORDINARY = frozenset(
    {"ImportError", "StopIteration", "StopAsyncIteration", "FileExistsError", "Empty"}
)
# How torch refuses bad input, and what only looks like that.
_REFUSALS = ("RuntimeError", "ValueError", "TypeError", "IndexError", "TorchRuntimeError")
_NO_REFUSAL = re.compile(r"(?i)INTERNAL ASSERT|not (yet )?(implemented|supported)")


def unfinished(evidence: Evidence, declared: Declared, accepted: list[Handled]) -> Reason | None:
    """Why it may not have done its work. It was right to catch the `accepted` errors."""
    doubt = skipped_work(evidence) or _hidden_error(evidence, accepted)
    return doubt or (None if accepted else _idle(evidence, declared))


def skipped_work(evidence: Evidence) -> Reason | None:
    probe = evidence.attempt.probe
    if probe.end != "normal":
        return Reason(Code.ABRUPT_END)
    if probe.trace.is_incomplete:
        return Reason(Code.NOT_FOLLOWED)
    if probe.trace.reached_left_out:
        return Reason(Code.CODE_LEFT_OUT)
    if _TESTS_SET_ASIDE.search(evidence.output):
        return Reason(Code.TEST_SKIPPED)
    if probe.trace.never_called:
        return Reason(Code.NEVER_CALLED, {"name": probe.trace.never_called})
    for code, pattern in _LEFT_UNDONE.items():
        if found := re.search(pattern, evidence.output):
            return Reason(code, found.groupdict())
    if probe.trace.gave_up_waiting:
        return Reason(Code.GAVE_UP_WAITING)
    # Dynamo runs the checks inside a compiled function by itself, unseen.
    if probe.trace.ran_check is False and not probe.traced:
        return Reason(Code.NO_CHECK_RAN)
    return None


def nothing_checked(evidence: Evidence, declared: Declared) -> Reason | None:
    """Why a clean end says nothing, if there is no symptom to look for."""
    probe = evidence.attempt.probe
    if declared.todo:
        return Reason(Code.TODO, {"detail": declared.todo})
    if probe.trace.printed_result and not probe.trace.ran_check:
        return Reason(Code.NOT_COMPARED if probe.traced else Code.NOTHING_CHECKED)
    return None


def swallowed_errors(probe: ProbeReport) -> list[Handled]:
    """The errors that the script caught and did not expect."""

    def is_swallowed(one: Handled) -> bool:
        if one.how == "expected":
            return lacks_feature(one.links)
        is_timeout = "Empty" in one.links[0].classes and "timeout" in one.links[0].statement
        return one.how != "narrow" or is_timeout or _ORDINARY.isdisjoint(one.links[0].classes)

    return list(filter(is_swallowed, probe.trace.handled))


def is_refusal(chain: Chain) -> bool:
    """Whether it is the kind of error with which torch turns bad input down."""
    error = root_cause(chain)
    is_plain = error.classes[0] in _REFUSALS and not _NO_REFUSAL.search(error.message)
    return is_plain and not is_setup_problem(chain)


def _hidden_error(evidence: Evidence, accepted: list[Handled]) -> Reason | None:
    """Finds an error that left the exit status at 0, other than the `accepted` ones."""
    caught = [one.links for one in swallowed_errors(evidence.attempt.probe) if one not in accepted]
    if chains := caught or (None if accepted else evidence.survived[-1:]):
        return about_error(Code.CAUGHT_ERROR, chains[0])
    failed = next((one for one in evidence.of_helpers if not looks_for_package(one)), None)
    return about_error(Code.HELPER_FAILED, failed) if failed else None


def must_compile(evidence: Evidence, declared: Declared) -> bool:
    probe = evidence.attempt.probe
    is_compared = "values" in declared.watches
    asked = is_compared or bool(probe.backends) or (probe.traced and "compile" in declared.watches)
    return asked if declared.compiles is None else declared.compiles


def _idle(evidence: Evidence, declared: Declared) -> Reason | None:
    """Says so if the GPU or the compiler, which the script is about, did none of its work."""
    attempt = evidence.attempt
    needs_gpu = declared.device == "cuda" and not attempt.on_cpu
    if needs_gpu and attempt.smoke_test.sees_gpu_use and not attempt.probe.used_gpu:
        return Reason(Code.GPU_UNUSED)
    if not must_compile(evidence, declared):
        return None
    for failure in attempt.probe.compile_failures:
        if not failure.graph_break:
            error = f"{failure.exception}: {first_line(failure.message, 100)}"
            return Reason(Code.COMPILE_FAILURE_SWALLOWED, {"exception": error})
    if skipped := _FRAME_SKIPPED.search(evidence.output):
        return Reason(Code.COMPILE_FAILURE_SWALLOWED, {"exception": skipped[0]})
    if attempt.smoke_test.sees_tracing and not attempt.probe.traced:
        return Reason(Code.NEVER_TRACED)
    return None

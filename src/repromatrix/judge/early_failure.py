"""Recognises a script that failed before it reached what it tests."""

import re

from repromatrix.judge.evidence import Evidence, describe_exception
from repromatrix.model.case import Case, GpuGuard
from repromatrix.model.reason import Code, Reason
from repromatrix.model.records import ExceptionInfo
from repromatrix.model.text import first_line
from repromatrix.model.verdict import Outcome

CANNOT_RUN_HERE = 77

_NO_GPU = re.compile(
    r"No CUDA GPUs are available|Torch not compiled with CUDA|Found no NVIDIA driver"
    r"|no CUDA-capable device|0 active drivers|libcuda\.so\S* cannot"
)
_REFUSES_PYTHON = re.compile(
    r"(Dynamo|torch\.compile) is not supported on Python|not yet supported for torch\.compile"
)
_MISSING_NAME = re.compile(
    r"^module 'torch(?:\.[.\w]+)?' has no attribute '(\w+)'"
    r"|^cannot import name '(\w+)' from 'torch[.']"
    r"|^No module named 'torch\.(?:\w+\.)*(\w+)'"
    r"|^'_OpNamespace' (?:'\w+' )?object has no attribute '(\w+)'"
    r"|^The underlying op of '[\w.]+' has no overload name '(\w+)'"
    r"|^torch\.[\w.]*\.(\w+) does not exist"
)
_PRINTED_SETUP_PROBLEM = re.compile(
    rf"{_NO_GPU.pattern}|module 'torch[.\w]{{0,99}}' has no attribute|cannot import name"
    r"|No module named|got an unexpected keyword argument"
)
_NETWORK_ERRORS = frozenset(
    {"URLError", "gaierror", "RequestException", "HTTPError", "LocalEntryNotFoundError"}
)
_USAGE_ERROR = re.compile(r"^\S+: error: ", re.MULTILINE)
_NO_TESTS = re.compile(r"^Ran 0 tests|^NO TESTS RAN|\bno tests ran in ", re.MULTILINE)


def stopped_by_gpu_guard(evidence: Evidence, case: Case) -> bool:
    """Whether the script's own test for a GPU ended it. No symptom can mean that."""
    attempt = evidence.attempt
    has_no_gpu = attempt.trial.cell.device == "cpu" and not attempt.on_cpu

    def has_stopped_it(guard: GpuGuard) -> bool:
        if guard.exit_code is None:
            return any(link.statement == guard.statement for link in evidence.links)
        is_its_exit = guard.exit_code == evidence.exit_code != CANNOT_RUN_HERE
        is_told = guard.words in evidence.output if guard.words else has_no_gpu
        return is_its_exit and is_told and not evidence.chains

    return any(map(has_stopped_it, case.traits.gpu_guards))


def wants_gpu(case: Case) -> Reason:
    return Reason(Code.WANTS_MORE_OF_A_GPU if case.device == "cuda" else Code.WANTS_GPU)


def printed_setup_problem(evidence: Evidence) -> str | None:
    """The line in which a script that catches everything tells of a missing name or GPU."""
    lines = evidence.own_output.split("\n")
    return next((line for line in lines if _PRINTED_SETUP_PROBLEM.search(line)), None)


def early_failure(evidence: Evidence, case: Case) -> tuple[Outcome, Reason] | None:
    """A failure that would be the same with or without the bug."""
    for link in evidence.links:
        if found := _classify(link, evidence, case):
            return found
    if evidence.exit_code == CANNOT_RUN_HERE:
        return Outcome.NOT_RUN, Reason(Code.DECLINED, {"last_line": evidence.last_line})
    if (
        evidence.exit_code == 2
        and "usage: " in evidence.output
        and _USAGE_ERROR.search(evidence.output)
    ):
        return Outcome.NOT_RUN, Reason(Code.WANTS_ARGUMENTS)
    if evidence.exit_code == 5 and _NO_TESTS.search(evidence.output):
        return Outcome.NOT_RUN, Reason(Code.NO_TEST_RAN)
    return None


def _classify(link: ExceptionInfo, evidence: Evidence, case: Case) -> tuple[Outcome, Reason] | None:
    classes = set(link.classes)
    data = {"exception": describe_exception(link), "message": first_line(link.message)}
    is_outermost = link.relation == "raised"
    if _NO_GPU.search(link.message):
        if evidence.attempt.trial.cell.device == "cuda":
            return Outcome.ERROR, Reason(Code.GPU_NOT_SEEN, data)
        return Outcome.NOT_RUN, wants_gpu(case)
    if _REFUSES_PYTHON.search(link.message):
        return Outcome.UNSUPPORTED, Reason(Code.PYTHON_CANNOT_COMPILE, data)
    if link.relation == "handled":
        return None
    if classes & {"AttributeError", "ImportError"} and (name := _MISSING_NAME.match(link.message)):
        # When torch asks itself for a name that it lacks, that is a bug of its own.
        if link.package != "torch" or re.search(rf"\b{name[name.lastindex or 0]}\b", case.source):
            return Outcome.UNSUPPORTED, Reason(Code.MISSING_API, data)
        return None
    if "ModuleNotFoundError" in classes:
        return Outcome.NOT_RUN, Reason(Code.WANTS_PACKAGE, data)
    if "SyntaxError" in classes and is_outermost and not link.package:
        if case.traits.parses:
            return Outcome.UNSUPPORTED, Reason(Code.NEWER_SYNTAX, data)
        return Outcome.NOT_RUN, Reason(Code.INVALID_SYNTAX, data)
    if "BdbQuit" in classes or ("EOFError" in classes and "reading a line" in link.message):
        return Outcome.NOT_RUN, Reason(Code.WANTS_INPUT)
    if "LookupError" in classes and re.search(r"\b(argv|environ)\[", link.statement):
        return Outcome.NOT_RUN, Reason(Code.WANTS_VARIABLE, data)
    if classes & _NETWORK_ERRORS or "Network is unreachable" in link.message:
        return Outcome.NOT_RUN, Reason(Code.WANTS_DOWNLOAD, data)
    if "Read-only file system" in link.message:
        return Outcome.NOT_RUN, Reason(Code.WRITES_OUTSIDE, data)
    if "FileNotFoundError" in classes and is_outermost:
        return Outcome.NOT_RUN, Reason(Code.WANTS_FILE, data)
    return None

"""Recognises a script that failed before it reached what it tests."""

import re

from repromatrix.judge.evidence import Evidence, describe_exception, unhandled
from repromatrix.model.observations import Chain, ExceptionInfo
from repromatrix.model.reason import Code, Reason
from repromatrix.model.symptom import Declared
from repromatrix.model.text import first_line
from repromatrix.model.verdict import Outcome

CANNOT_RUN_HERE = 77

_NO_GPU = re.compile(
    r"No CUDA GPUs are available|Torch not compiled with CUDA|Found no NVIDIA driver"
    r"|no CUDA-capable device|0 active drivers|libcuda\.so\S* cannot"
)
_NO_OTHER_ACCELERATOR = re.compile(
    r"Torch not compiled with \w+ enabled|not linked with support for \w+ devices"
    r"|No (XPU|HIP) \w+ are available|XPU device count is zero"
    r"|with arguments from the '(MPS|XPU|HPU|MTIA)' backend"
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
# What a torch says that is too old, or too new, for a script.
_API_MISMATCH = re.compile(
    r"\w\(\) (?:got an unexpected keyword|received an invalid combination"
    r"|takes .{1,40} positional argument)|(?<!'NoneType)' (?:object )?has no attribute"
    r"|Invalid backend|Unrecognized mode|Unexpected optimization option"
)
_NETWORK_ERRORS = frozenset(
    {"URLError", "gaierror", "RequestException", "HTTPError", "LocalEntryNotFoundError"}
)
_USAGE_ERROR = re.compile(r"^\S+: error: ", re.MULTILINE)
_NO_TESTS = re.compile(r"^Ran 0 tests|^NO TESTS RAN|\bno tests ran in ", re.MULTILINE)


def lacks_accelerator(evidence: Evidence, declared: Declared) -> Reason | None:
    """A script for MPS or XPU may fall back to the CPU, where it says nothing of its bug."""
    attempt = evidence.attempt
    looked_for = attempt.probe.trace.accelerator if declared.device == "any" else ""
    wanted = declared.accelerator or looked_for
    if wanted in ("", attempt.smoke_test.accelerator):
        return None
    return Reason(Code.FOR_ANOTHER_DEVICE, {"device": wanted.upper()})


def stopped_by_guard(evidence: Evidence, declared: Declared) -> Reason | None:
    """Says so if the script's own test of its set-up ended it, which is never the bug."""
    trace = evidence.attempt.probe.trace
    if not trace.guard or evidence.exit_code == CANNOT_RUN_HERE:
        return None
    return (
        _wants_gpu(declared)
        if trace.guard_wants_gpu
        else Reason(Code.GUARD, {"condition": trace.guard})
    )


def _wants_gpu(declared: Declared) -> Reason:
    return Reason(Code.WANTS_MORE_OF_A_GPU if declared.device == "cuda" else Code.WANTS_GPU)


def is_api_mismatch(chain: Chain) -> bool:
    found = (link for link in unhandled(chain) if _API_MISMATCH.search(link.message[:300]))
    return any(not link.names_own_code for link in found)


def lacks_feature(chain: Chain) -> bool:
    """Whether the error says that this torch has no such name, or this machine no such device."""
    patterns = (_MISSING_NAME, _NO_GPU, _NO_OTHER_ACCELERATOR)
    return any(one.search(link.message) for link in unhandled(chain) for one in patterns)


def is_setup_problem(chain: Chain) -> bool:
    """Whether the error comes from a missing name, package, file or device."""
    classes = {name for link in unhandled(chain) for name in link.classes}
    is_missing = bool(classes & {"ImportError", "OSError"})
    return is_missing or is_api_mismatch(chain) or lacks_feature(chain)


def early_failure(evidence: Evidence, declared: Declared) -> tuple[Outcome, Reason] | None:
    """Recognises a failure that would be the same with or without the bug."""
    for link in evidence.links:
        if found := _classify(link, evidence, declared):
            return found
    if evidence.exit_code == CANNOT_RUN_HERE:
        return Outcome.NOT_RUN, Reason(Code.DECLINED, {"last_line": evidence.last_line})
    output = evidence.output
    if evidence.exit_code == 2 and "usage: " in output and _USAGE_ERROR.search(output):
        return Outcome.NOT_RUN, Reason(Code.WANTS_ARGUMENTS)
    if not evidence.chains and _NO_TESTS.search(output):
        return Outcome.NOT_RUN, Reason(Code.NO_TEST_RAN)
    return None


def _classify(
    link: ExceptionInfo, evidence: Evidence, declared: Declared
) -> tuple[Outcome, Reason] | None:
    classes = set(link.classes)
    data = {"exception": describe_exception(link), "message": first_line(link.message)}
    is_outermost = link.relation == "raised"
    if _NO_GPU.search(link.message):
        if evidence.attempt.trial.cell.device == "cuda":
            return Outcome.ERROR, Reason(Code.GPU_NOT_SEEN, data)
        return Outcome.NOT_RUN, _wants_gpu(declared)
    if _NO_OTHER_ACCELERATOR.search(link.message):
        return Outcome.NOT_RUN, Reason(Code.WANTS_ACCELERATOR, data)
    if _REFUSES_PYTHON.search(link.message):
        return Outcome.UNSUPPORTED, Reason(Code.MISSING_FEATURE, data)
    if link.relation == "handled":
        return None
    if classes & {"AttributeError", "ImportError"} and (name := _MISSING_NAME.match(link.message)):
        # When torch asks itself for a name that it lacks, that is a bug of its own.
        if link.package != "torch" or _is_asked_by_script(name[name.lastindex or 0], evidence):
            return Outcome.UNSUPPORTED, Reason(Code.MISSING_FEATURE, data)
        return None
    if "ModuleNotFoundError" in classes:
        return Outcome.NOT_RUN, Reason(Code.WANTS_PACKAGE, data)
    if "SyntaxError" in classes and is_outermost and not link.package:
        if evidence.attempt.probe.parses:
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


def _is_asked_by_script(name: str, evidence: Evidence) -> bool:
    """Whether the failing line names it. Dynamo quotes the line that it was tracing."""
    links = [link for one in evidence.attempt.probe.raised for link in one.links]
    lines = (link.statement + link.message.partition("from user code:")[2] for link in links)
    return any(re.search(rf"\b{name}\b", line) for line in lines)

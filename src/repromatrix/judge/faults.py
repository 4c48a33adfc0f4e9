"""Recognises failures of the host. They are checked before symptoms, which they can mimic."""

import re

from packaging.version import InvalidVersion

from repromatrix.judge.evidence import Evidence, gather
from repromatrix.model.cell import cuda_variant
from repromatrix.model.reason import Code, Reason
from repromatrix.model.records import ENVIRONMENT_MARK, Attempt
from repromatrix.model.symptom import Symptom
from repromatrix.model.version import TorchVersion

_OUTSIDE_SIGNALS = ("SIGKILL", "SIGTERM", "SIGINT", "SIGHUP")
_FAULTS = {
    Code.DISK_FULL: r"No space left on device|Disk quota exceeded",
    Code.NO_COMPILER: (
        r"InvalidCxxCompiler|No working C\+\+ compiler|Failed to find C compiler"
        r"|No such file or directory: '[^']*\b(g\+\+|gcc|c\+\+|clang\+\+)'|cannot execute .cc1"
        r"|unrecognized command.line option .-std="
    ),
    Code.NO_PYTHON_HEADERS: r"Python\.h: No such file",
    Code.NO_NVCC: (
        r"CUDA_HOME environment variable is not set|nvcc: (command )?not found"
        r"|No such file or directory: '[^']*\bnvcc'"
    ),
    Code.NO_NINJA: r"Ninja is required to load C\+\+ extensions",
    Code.GPU_UNUSABLE: (
        r"GPUTooOldForTriton|no kernel image is available|driver on your system is too old"
    ),
    Code.COMPILER_KILLED: (
        r"Killed signal terminated program|Killed \(program cc1|virtual memory exhausted"
    ),
    Code.WORKER_KILLED: r"killed by signal: Killed|terminated with signal SIGKILL",
    Code.PORT_IN_USE: r"[Aa]ddress already in use|EADDRINUSE",
    Code.SHARED_MEMORY_FULL: (
        r"insufficient shared memory|unable to (write to|allocate shared memory).{0,40} </torch_"
    ),
    Code.GPU_BUSY: r"device\(s\) is/are busy|devices are busy or unavailable",
    Code.TEMP_PATH_TOO_LONG: r"AF_UNIX path too long",
    Code.OUT_OF_PROCESSES: r"can't start new thread|fork: (retry: )?Resource temporarily",
    Code.GPU_FULL: r"CUDA out of memory|CUDA error: out of memory",
}
_NEEDS_TOOLCHAIN = re.compile(
    r"InductorError|CppCompileError|backend='inductor'|building extension"
)


def host_fault(evidence: Evidence, symptoms: tuple[Symptom, ...]) -> Reason | None:
    attempt = evidence.attempt
    if fault := attempt.host_fault or attempt.smoke_test.fault:
        return Reason(Code.RECORDED_FAULT, {"detail": fault})
    if reason := _wrong_versions(attempt):
        return reason
    if attempt.ending.signal in _OUTSIDE_SIGNALS:
        return Reason(Code.KILLED, {"signal": attempt.ending.signal})

    text = _errors_and_output(evidence)
    for code, pattern in _FAULTS.items():
        # One message may name its fault in two ways, and a symptom quotes only one of them.
        found = {one[0] for one in re.finditer(pattern, text)}
        if found and not any(_is_declared(one, symptom) for one in found for symptom in symptoms):
            return Reason(code)
    if attempt.had_compiler_cache and ".h.pch'" in text:
        detail = "clang refused a precompiled header from the compiler cache: run it again"
        return Reason(Code.RECORDED_FAULT, {"detail": detail})
    if attempt.smoke_test.toolchain_fault and _NEEDS_TOOLCHAIN.search(text):
        return Reason(Code.TOOLCHAIN_BROKEN, {"detail": attempt.smoke_test.toolchain_fault})
    return None


def _is_declared(fault: str, symptom: Symptom) -> bool:
    """Whether the symptom names this very fault, as it does if the bug leaks a port or memory."""
    texts = [str(symptom.keys.get(key, "")) for key in ("message", "pattern", "output")]
    if symptom.keys.get("exception") == "OutOfMemoryError":
        texts.append("out of memory")
    pairs = ((text.lower(), fault.lower()) for text in texts if text)
    return any(fault in text or (" " in text and text in fault) for text, fault in pairs)


def _wrong_versions(attempt: Attempt) -> Reason | None:
    cell, probe = attempt.trial.cell, attempt.probe

    def mismatch(name: str, seen: str, expected: str) -> Reason:
        return Reason(Code.WRONG_VERSION, {"name": name, "seen": seen, "expected": expected})

    if probe.python and not probe.python.startswith(f"{cell.python}."):
        return mismatch("Python", probe.python, cell.python)
    for seen in filter(None, (attempt.smoke_test.torch, *probe.torch)):
        if not _is_same_torch(seen, cell.torch):
            return mismatch("torch", seen, cell.torch)
    if cell.device == "cuda" and probe.torch and cuda_variant(probe.cuda) != cell.cuda:
        return mismatch("the build", cuda_variant(probe.cuda), cell.cuda)
    if cell.device == "cpu" and probe.used_gpu:
        return Reason(Code.GPU_IN_CPU_CELL)
    # An existing environment may hold editable installs, which live anywhere.
    if attempt.conditions.build.source not in ("interpreter", "image"):
        for package, origin in probe.origins:
            if not origin.startswith(ENVIRONMENT_MARK):
                return Reason(Code.IMPORTED_FROM_OUTSIDE, {"package": package, "origin": origin})
            is_named = any("@" in text for text in attempt.requirements)
            if is_named and not origin.partition("/site-packages/")[2].startswith(package):
                return Reason(Code.IMPORTED_OTHER_COPY, {"package": package, "origin": origin})
    return None


def _is_same_torch(seen: str, expected: str) -> bool:
    try:
        return TorchVersion(seen).in_wheel == TorchVersion(expected).in_wheel
    except InvalidVersion:
        return False


def involves_toolchain(attempt: Attempt) -> bool:
    """Whether a broken compiler could be why it ended as it did."""
    return bool(_NEEDS_TOOLCHAIN.search(_errors_and_output(gather(attempt))))


def _errors_and_output(evidence: Evidence) -> str:
    probe = evidence.attempt.probe
    caught = [one.links for one in probe.trace.handled if one.how != "expected"]
    chains = [*evidence.chains, *evidence.survived, *evidence.of_helpers, *caught]
    return "\n".join(
        [
            *(f"{link.classes[0]}: {link.message}" for chain in chains for link in chain),
            *(f"{f.exception}: {f.message}" for f in probe.compile_failures if not f.graph_break),
            # What a healthy run prints is no fault, whatever its words.
            evidence.output if evidence.failed or chains else "",
        ]
    )

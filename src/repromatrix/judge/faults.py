"""Recognises failures of the host. They are checked before symptoms, which they can mimic."""

import re
from functools import lru_cache

from packaging.version import InvalidVersion

from repromatrix.judge.evidence import Evidence, gather
from repromatrix.model.case import Symptom
from repromatrix.model.cell import cuda_variant, wheel_version
from repromatrix.model.records import ENVIRONMENT_MARK, Attempt

_COMPILER_FIX = "install a C++20 compiler (g++ 10 or newer), or name one in CXX"
_OUTSIDE_SIGNALS = ("SIGKILL", "SIGTERM", "SIGINT", "SIGHUP")
_FAULTS = {
    r"No space left on device|Disk quota exceeded": "a disk filled up: free some space",
    r"InvalidCxxCompiler|No working C\+\+ compiler|Failed to find C compiler"
    r"|No such file or directory: '[^']*\b(g\+\+|gcc|c\+\+|clang\+\+)'|cannot execute .cc1"
    r"|unrecognized command.line option .-std=": f"no usable compiler: {_COMPILER_FIX}",
    r"Python\.h: No such file": "this Python has no headers: install them (python3-dev)",
    r"CUDA_HOME environment variable is not set|nvcc: (command )?not found"
    r"|No such file or directory: '[^']*\bnvcc'": "there is no nvcc: set nvcc = true, or CUDA_HOME",
    r"GPUTooOldForTriton|no kernel image is available|driver on your system is too old": (
        "this build cannot use this GPU or driver: change --cuda"
    ),
    r"Killed signal terminated program|Killed \(program cc1|virtual memory exhausted": (
        "the compiler was killed, probably for memory: try fewer --jobs"
    ),
    r"killed by signal: Killed|terminated with signal SIGKILL": (
        "a worker was killed from outside, probably for memory: try fewer --jobs"
    ),
    r"[Aa]ddress already in use|EADDRINUSE": "a port that it needs is in use: free it",
    r"insufficient shared memory|unable to (write to|allocate shared memory).{0,40} </torch_": (
        "shared memory ran out: enlarge /dev/shm, or in Docker raise --max-memory"
    ),
    r"device\(s\) is/are busy|devices are busy or unavailable": "the GPU is busy: free it",
    r"AF_UNIX path too long": "the temporary folder's path is too long: shorten TMPDIR",
    r"can't start new thread|fork: (retry: )?Resource temporarily": (
        "the host ran out of processes: try fewer --jobs"
    ),
}
_GPU_FULL = re.compile(r"CUDA out of memory|CUDA error: out of memory")
_NEEDS_TOOLCHAIN = re.compile(
    r"InductorError|CppCompileError|backend='inductor'|building extension"
)


def host_fault(evidence: Evidence, symptoms: tuple[Symptom, ...]) -> str | None:
    attempt = evidence.attempt
    if fault := attempt.host_fault or attempt.smoke_test.fault or _wrong_versions(attempt):
        return fault
    if attempt.ending.signal in _OUTSIDE_SIGNALS:
        return f"killed from outside ({attempt.ending.signal}), perhaps for memory"

    text = _errors_and_output(evidence)
    if reason := _fault_in(text):
        return reason
    is_the_bug = any(
        one.exception == "OutOfMemoryError" or "out of memory" in (one.message or "")
        for one in symptoms
    )
    if _GPU_FULL.search(text) and not is_the_bug:
        return "the GPU ran out of memory: check that nothing else is using it"
    if attempt.smoke_test.toolchain_fault and _NEEDS_TOOLCHAIN.search(text):
        return (
            f"a trivial compile fails too ({attempt.smoke_test.toolchain_fault}): {_COMPILER_FIX}"
        )
    return None


@lru_cache(maxsize=1024)
def _fault_in(text: str) -> str | None:
    return next((reason for pattern, reason in _FAULTS.items() if re.search(pattern, text)), None)


def _wrong_versions(attempt: Attempt) -> str | None:
    cell, probe = attempt.trial.cell, attempt.probe
    if probe.python and not probe.python.startswith(f"{cell.python}."):
        return f"it ran on Python {probe.python}, not the cell's {cell.python}"
    for seen in filter(None, (attempt.smoke_test.torch, *probe.torch)):
        if not _is_same_torch(seen, cell.torch):
            return f"it ran on torch {seen}, not the cell's {cell.torch}"
    if cell.device == "cuda" and probe.torch and cuda_variant(probe.cuda) != cell.cuda:
        return f"it ran on the {cuda_variant(probe.cuda)} build, not the cell's {cell.cuda}"
    if cell.device == "cpu" and probe.used_gpu:
        return "it used a GPU in a cpu cell"
    # An existing environment may hold editable installs, which live anywhere.
    if attempt.conditions.build.source not in ("interpreter", "image"):
        for package, origin in probe.origins:
            if not origin.startswith(ENVIRONMENT_MARK):
                return f"{package} was imported from {origin}, outside the cell"
            is_named = any("@" in text for text in attempt.requirements)
            if is_named and not origin.partition("/site-packages/")[2].startswith(package):
                return f"{package} was imported from {origin}, and not from the copy that was named"
    return None


def _is_same_torch(seen: str, expected: str) -> bool:
    try:
        return wheel_version(seen) == wheel_version(expected)
    except InvalidVersion:
        return False


def involves_toolchain(attempt: Attempt) -> bool:
    """Whether a broken compiler could be why it ended as it did."""
    return bool(_NEEDS_TOOLCHAIN.search(_errors_and_output(gather(attempt))))


def _errors_and_output(evidence: Evidence) -> str:
    swallowed = evidence.attempt.probe.compile_failures
    return "\n".join(
        [
            *(f"{link.classes[0]}: {link.message}" for link in evidence.links),
            *(f"{one.exception}: {one.message}" for one in swallowed if not one.graph_break),
            evidence.output,
        ]
    )

"""Why a result has its outcome: a code, and the data for its message."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Self

_COMPILER_FIX = "install g++ (11.3 or newer since torch 2.12, and 9 before), or name one in CXX"
_IF_INTENDED = "if that is intended, set compiles = false"
_ONLY_PRINTS = "the script only prints, so nothing was checked: assert the right result, or give "
_DIFFERS = "{difference}, but that may be "


class Code(Enum):
    """Each code is given with its message, which may name the keys of the reason's data."""

    words: str

    def __new__(cls, words: str) -> Self:
        # The value is a number, since Enum would merge two codes that have the same words.
        code = object.__new__(cls)
        code._value_, code.words = len(cls.__members__), words
        return code

    # How the script ended.
    CLEAN_END = "ran to a clean end"
    CLEAN_END_TRACING_UNKNOWN = "ran to a clean end; this torch hides whether it traced"
    EXCEPTION = "{exception}"
    PRINTED = "printed '{text}'"
    DIFFERS_FROM_EAGER = "{difference}"
    FAILS_ONLY_COMPILED = "its own check fails, and holds in eager: {failure}"
    FAILS_ONLY_IN_EAGER = "ran to a clean end, where eager raises {exception}"
    SAME_AS_EAGER = "gave the same results as eager"
    SAME_ERROR_AS_EAGER = "raised the error that eager raises: {exception}"
    WARNED = "{text}"
    RECOMPILED = "Dynamo logged {recompiles}: {text}"
    GRAPH_BROKE = "Dynamo logged a graph break: {text}"
    EXIT_MEANS_BUG = "exit 0, which this script gives when it has the bug"
    EXIT_MEANS_NO_BUG = "exit 1, which this script gives when it does not have the bug"
    EXIT = "exit {status}"
    CRASH = "crashed with {signal}"
    WORKER_DIED = "a worker process ended with {ending}"
    TIMEOUT = "timed out after {seconds:g} s"
    OUT_OF_MEMORY = "used over {memory}"
    TIMEOUT_SHORTER_THAN_A_PASS = (
        "timed out after {seconds:g} s, but a pass takes {needed:g} s: raise the timeout"
    )

    # What pytest made of a suite, or of one test.
    PYTEST_TALLY = "{counts}"
    PYTEST_STOPPED = "pytest itself failed, {how}"
    PYTEST_PASSED = "passed"
    PYTEST_SKIPPED = "skipped"
    PYTEST_XFAILED = "failed as its xfail mark expects"
    NOT_COLLECTED = "{collector} could not be collected"
    NO_SUCH_TEST = "pytest did not collect a test of this name here"
    ENDED_PYTEST = "it ended pytest's process, with exit {status}"
    FAILS_AFTER_OTHERS = "fails only after other tests, and passes alone: {failure}"
    FAILS_ALONE = "passes only after other tests, and fails alone: {failure}"

    # The case cannot run in this cell.
    NEEDS_TORCH = "the case needs torch{specifier}"
    NEEDS_PYTHON = "the case needs Python {specifier}"
    NEEDS_GPU = "the case needs a GPU"
    CPU_ONLY = "the case is CPU-only"
    MISSING_FEATURE = "{message}"
    NEWER_SYNTAX = "its syntax needs a newer Python: {exception}"

    # The script failed before it reached what it tests.
    DECLINED = "the script cannot run here (exit 77)"
    GUARD = "the script stopped at its own test of `{condition}`"
    WANTS_ARGUMENTS = "the script wants arguments: give them defaults"
    WANTS_VARIABLE = "the script wants an argument or a variable: {exception}"
    WANTS_INPUT = "the script waits for input, and gets none"
    WANTS_GPU = 'the script needs a GPU: set device = "cuda"'
    WANTS_MORE_OF_A_GPU = "the script needs a real GPU, or more GPUs than it got"
    WANTS_ACCELERATOR = "the script needs an accelerator that this cell lacks: {message}"
    FOR_ANOTHER_DEVICE = (
        "the script is for {device}, an accelerator that this cell lacks: if a CPU will do, "
        'set device = "cpu"'
    )
    WANTS_PACKAGE = "{message}: add it to the case's dependencies"
    WANTS_DOWNLOAD = "the script needs a download (see `network`): {exception}"
    WANTS_FILE = "the script needs a file: {exception}"
    WRITES_OUTSIDE = "the script writes outside its own folders: {exception}"
    INVALID_SYNTAX = "the script does not parse: {exception}"

    # The script ended cleanly, but that is no pass.
    ABRUPT_END = "the script ended abruptly (os._exit or exec), so it may not have finished"
    NOT_FOLLOWED = (
        "the script could not be followed to its end, "
        "since it survived a RecursionError or called sys.settrace"
    )
    NEVER_CALLED = "`{name}` is defined, but never run"
    NO_CHECK_RAN = "the script never came to any of its checks"
    NO_TEST_RAN = "no test ran"
    TEST_SKIPPED = (
        "a test was skipped or expected to fail, and it may be the one that shows the bug"
    )
    CAUGHT_ERROR = "the script caught an error and went on ({exception}): let it rise"
    GPU_UNUSED = "the script never used the GPU"
    COMPILE_FAILURE_SWALLOWED = "a compile failure was swallowed ({exception}); " + _IF_INTENDED
    NEVER_TRACED = "Dynamo never traced; " + _IF_INTENDED
    OUTPUT_CUT = "its output was cut short, and the symptom may be in the missing part"
    PRINTED_SYMPTOM = (
        "the script printed the symptom's message, but did not fail: let the error rise"
    )
    SLOW_PATTERN = (
        "its `pattern` takes over {seconds:g} s to match: remove nested repeats, such as (a+)+"
    )
    NOTHING_CHECKED = _ONLY_PRINTS + "`wrong-output` and `right-output` as its symptom"
    NOT_COMPARED = _ONLY_PRINTS + "`differs-from-eager` as its symptom"
    NOT_WATCHED = "its bug's symptom was not looked for: put `{key}` in its own header"
    TODO = "it ended cleanly, but its header's `todo` is still open: {detail}"
    EXIT_WITHOUT_SYMPTOM = (
        "exit 0, but without the rest of the symptom: if that is the bug, correct the symptom"
    )
    HELPER_FAILED = "a process that the script started failed, and it went on: {exception}"
    OUTPUT_HELD_BACK = "its test runner holds back what passing tests print: drop buffer=True"
    GAVE_UP_WAITING = "the script ended a wait by itself, so its work may be undone: let it wait"
    ALWAYS_TRUE = "an assertion of a tuple is always true: remove its parentheses"
    CODE_LEFT_OUT = (
        "a line of IPython was left out of the script: replace its `# Left out:` comment with "
        "the code that it ran, or delete the comment"
    )
    ERROR_MEANS_NO_BUG = "raised {exception}, where the bug is that nothing is raised"
    NEITHER_OUTPUT = (
        "it printed neither the wrong output nor the right one, but '{line}': if that is one of "
        "them, correct the symptom"
    )
    NO_RIGHT_OUTPUT = (
        "it did not print the wrong output, but '{line}': if that is right, give it as "
        "`right-output`"
    )
    OTHER_WARNING = (
        "it gave a similar warning, a silenced one, or one on import ({text}): if that is the "
        "bug, give its class and its `message` as the symptom"
    )
    OTHER_ENTRY = "{entry}, but not as the symptom describes: correct that if this is the bug"

    # Comparing it with an eager run settled nothing.
    EAGER_PRINTS_IT_TOO = (
        "it printed the wrong output, but so does eager, or nearly: if that is the bug, "
        "drop `differs-from-eager`"
    )
    EAGER_RUN_FAILED = (
        "it fails with compiling switched off, so there is nothing to compare with: assert the "
        "right result instead"
    )
    NOTHING_TO_COMPARE = "it gave no result to compare with eager: print one, or assert it"
    UNSTEADY = "two eager runs differ from each other ({difference}): seed or fix its inputs"
    MAY_BE_ROUNDING = _DIFFERS + "rounding: assert the result with a tolerance of your own"
    MAY_BE_RANDOMNESS = (
        _DIFFERS + "the compiler's own random numbers: make them outside the compiled code, or "
        "set torch._inductor.config.fallback_random"
    )
    MAY_BE_OWN_BACKEND = (
        _DIFFERS + "the script's own backend, or what it reads from the compiler: assert the "
        "right result, or give `wrong-output` and `right-output`"
    )

    # It ended cleanly, and its case is about time or memory. Only the first is an answer.
    COST = "{standing}"
    COST_NOT_COMPARED = "it runs, and has yet to be compared: that takes two versions in one run"
    COST_TOO_SMALL = "could not tell: its own work is too small to measure: make it do more"
    COST_TOO_NOISY = "could not tell: its runs vary too much (a ratio of {low:.2f} to {high:.2f})"
    COST_UNCLEAR = "could not tell which side it is on: {standing}"
    MAY_LEAK = "no version needs less, but it seems to leak: add versions or steps: {standing}"
    MACHINE_BUSY = "could not tell: the machine was busy: run it again when nothing else runs"
    TURNS_FAILED = "could not tell: a run failed while two versions took turns"

    # The machine or the environment failed, and not the script.
    RECORDED_FAULT = "{detail}"
    KILLED = "killed from outside ({signal}), perhaps for memory"
    DISK_FULL = "a disk filled up: free some space"
    NO_COMPILER = "no usable compiler: " + _COMPILER_FIX
    NO_PYTHON_HEADERS = "this Python has no headers: install them (python3-dev)"
    NO_NVCC = "there is no nvcc: set nvcc = true, or CUDA_HOME"
    NO_NINJA = "there is no ninja: install it, or add it to the case's dependencies"
    COMPILER_KILLED = "the compiler was killed, probably for memory: try fewer --jobs"
    TOOLCHAIN_BROKEN = "a trivial compile fails too ({detail}): " + _COMPILER_FIX
    WORKER_KILLED = "a worker was killed from outside, probably for memory: try fewer --jobs"
    PORT_IN_USE = "a port that it needs is in use: free it"
    SHARED_MEMORY_FULL = "shared memory ran out: enlarge /dev/shm, or in Docker raise --max-memory"
    TEMP_PATH_TOO_LONG = "the temporary folder's path is too long: shorten TMPDIR"
    OUT_OF_PROCESSES = "the host ran out of processes: try fewer --jobs"
    GPU_UNUSABLE = "this build cannot use this GPU or driver: change --cuda"
    GPU_BUSY = "the GPU is busy: free it"
    GPU_FULL = "the GPU ran out of memory: check that nothing else is using it"
    GPU_NOT_SEEN = "the CUDA cell saw no GPU: {exception}"
    GPU_IN_CPU_CELL = "it used a GPU in a cpu cell"
    WRONG_VERSION = "it ran on {name} {seen}, not the cell's {expected}"
    IMPORTED_FROM_OUTSIDE = "{package} was imported from {origin}, outside the cell"
    IMPORTED_OTHER_COPY = (
        "{package} was imported from {origin}, and not from the copy that was named"
    )

    # No attempt was made. All but the first stand for a stored `SetupFailure` of that kind.
    NOT_YET_RUN = "not yet run"
    NO_GPU = "{detail}"
    NO_INTERPRETER = "{detail}"
    UNRESOLVABLE = "{detail}"
    SETUP_FAILED = "{detail}"

    # The stored attempts are stale.
    SCRIPT_CHANGED = "stale: the script has changed since it ran"
    DEPENDENCIES_CHANGED = "stale: its dependencies have changed since it ran"
    TIMEOUT_RAISED = "stale: its timeout was raised since it timed out"
    NOT_OBSERVED = "stale: it ran without the observations that its outcome needs"
    DEVICE_CHANGED = "stale: its `device` has changed since it ran"
    RERUN_WITH_HIGHER_LIMIT = "stale: it has since run with a higher limit"


ABOUT_COST = frozenset(c for c in Code if Code.COST.value <= c.value <= Code.TURNS_FAILED.value)


@dataclass(frozen=True)
class Reason:
    code: Code
    data: Mapping[str, object] = field(default_factory=dict)

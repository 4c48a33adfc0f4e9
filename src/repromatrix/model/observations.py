"""What the probe saw from inside an attempt. These fields are a part of the stored format."""

from dataclasses import dataclass
from typing import Literal

from repromatrix.model.cost import Usage
from repromatrix.model.recording import NO_RECORDING, Recording


@dataclass(frozen=True, slots=True)
class ExceptionInfo:
    """One exception of a chain."""

    # The class and its bases.
    classes: tuple[str, ...]
    message: str
    # "handled" is what the previous exception interrupted, which may be unrelated to it.
    relation: Literal["raised", "wrapped", "handled"] = "raised"
    # The package that raised it. For the script and its helper modules, that is "__main__".
    package: str = ""
    # The innermost line of the script, or of a helper module, that it passed through.
    statement: str = ""
    # The message is about a class or function that the script or a helper defines.
    names_own_code: bool = False


# An exception, followed by its causes.
Chain = tuple[ExceptionInfo, ...]


@dataclass(frozen=True, slots=True)
class Raised:
    """An exception that nothing caught."""

    where: Literal["main", "thread", "atexit", "child", "destructor"]
    links: Chain


@dataclass(frozen=True, slots=True)
class CompileFailure:
    exception: str
    message: str
    graph_break: bool


# An exception is "expected" if the script fails without it, or examines it, and "fatal" if the
# script then gave up. Otherwise the block that swallowed it names a class, or catches everything.
Handling = Literal["expected", "fatal", "narrow", "broad"]


@dataclass(frozen=True, slots=True)
class Handled:
    """An exception that the script's own code caught."""

    links: Chain
    how: Handling
    # It came from the last statement of its `try` block that does any work.
    is_at_last_step: bool = False


@dataclass(frozen=True, slots=True)
class Trace:
    """What follows from the lines of the script that ran."""

    handled: tuple[Handled, ...] = ()
    # Python stopped reporting lines before the end, so some of this may be missing.
    is_incomplete: bool = False
    # A test, or a `main`, that never ran.
    never_called: str = ""
    # A condition about the set-up that kept it from its work, and whether it asks for a GPU.
    guard: str = ""
    guard_wants_gpu: bool = False
    # Whether it ran a check of a result. None if it has no such check.
    ran_check: bool | None = None
    printed_result: bool = False
    # Its uncaught exception came from the last statement that does more than show a result.
    failed_at_last_step: bool = False
    # It came to the place where its draft left out a line of IPython.
    reached_left_out: bool = False
    # A test runner took over the output of its tests.
    output_held_back: bool = False
    # Its own alarm rang, or its timed wait for a thread, a process or an event ran out.
    gave_up_waiting: bool = False
    # It did something that distinguishes the CPU from the GPU.
    told_devices_apart: bool = False
    # "mps" or "xpu", if it looked for that accelerator and names no other.
    accelerator: str = ""
    asked_if_compiling: bool = False
    # It read Dynamo's counters, memory use or the like, which compiling rightly changes.
    read_measurements: bool = False


@dataclass(frozen=True, slots=True)
class GivenWarning:
    """A warning as it was given, whether or not a filter then hid it."""

    category: str
    message: str
    # A library's own filter hides it, so that no user sees it.
    is_silenced: bool = False
    # It was given while a library was being imported.
    is_from_import: bool = False


# What the probe watches only on request: calls of torch.compile, the script's lines, its warnings,
# the values that it computes, and its time, its memory or the time in each operator.
Watch = Literal["compile", "lines", "warnings", "values", "time", "memory", "operators"]


@dataclass(frozen=True, slots=True)
class ProbeReport:
    end: Literal["normal", "abrupt"] | None = None
    requested_exit: int | None = None
    raised: tuple[Raised, ...] = ()
    # How its multiprocessing workers failed: "SIGSEGV", "exit 1".
    dead_workers: tuple[str, ...] = ()
    python: str = ""
    torch: tuple[str, ...] = ()
    cuda: str = ""
    used_gpu: bool = False
    origins: tuple[tuple[str, str], ...] = ()
    traced: bool = False
    compile_failures: tuple[CompileFailure, ...] = ()
    # torch.version.git_version.
    commit: str = ""
    # Whether a call of torch.compile was given another backend, in a `StageAttempt`.
    swapped: bool = False
    # The backends that the script gave torch.compile, with "own" for a function of its own.
    backends: tuple[str, ...] = ()
    # Whether Inductor was told to draw the random numbers that eager draws.
    fallback_random: bool = False
    # How many of the processes that it started itself ended with a failure.
    failed_children: int = 0
    # Whether it called sys.exit with a message in place of a status.
    exited_with_message: bool = False
    # Whether the Python that runs repromatrix can parse the script.
    parses: bool = False
    watched: tuple[Watch, ...] = ()
    trace: Trace = Trace()
    warnings: tuple[GivenWarning, ...] = ()
    recording: Recording = NO_RECORDING
    # What its own code sent to `logging` or to standard error, while its values were watched.
    logged: tuple[str, ...] = ()
    usage: Usage | None = None

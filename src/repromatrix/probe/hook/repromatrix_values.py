"""Records the last value of each visit to one of the script's own lines.

A TorchFunctionMode sees the values. Dynamo would trace that mode, so it is off inside a compiled
call, which is recorded as one step. A TorchDispatchMode would keep Dynamo from compiling at all.
"""

from __future__ import annotations

import functools
import os
import sys
import threading
import zlib
from contextlib import contextmanager, suppress

from repromatrix_messages import MAX_LOG_RECORDS, watch_logging, watch_standard_error
from repromatrix_summaries import Together, is_tensor, summaries
from repromatrix_swap import after_import, backend_name, is_compiling

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, Iterator

    Place = tuple[str, int]

# These are the names of `Kind` in model/recording.py.
VALUE, INNER = "value", "inner"
COMPILED_CALL = "compiled call"
# How many training steps, and how many visits within one, are recorded before ever fewer are.
DENSE = {"loss": 256, "learning rate": 256, "text": 1024}
USUALLY_DENSE = 32
# After a line's first two training steps, only this many of its visits in a step are recorded.
LATER_VISITS = 2
MAX_STEPS_OF_A_KIND = 4000
MAX_FLAGS = 8
MAX_FILLED = 10**8
# What these give is no result: memory that is not yet written, or an address.
UNWRITTEN = ("empty", "new_empty")
NO_RESULT = (*UNWRITTEN, "resize", "data_ptr", "_cdata", "__hash__")
SHOWS_ITS_ARGUMENT = ("__repr__", "__format__", "tolist", "numpy", "__array__", "__setitem__")
DRAWS = ("rand", "dropout", "normal", "uniform", "bernoulli", "multinomial")
# These are asked often, and what they tell shows in the summary of a tensor.
QUESTIONS = frozenset({"dim", "size", "numel", "__len__", "_set_grad_enabled"})
CALLS_A_MODULE = ("_wrapped_call_impl", "_call_impl")
HOOKS = os.path.dirname(__file__)
# These compile by themselves, with backends of torch's.
TORCHS_OWN_CALLERS = ("torch._higher_order_ops", "torch.nn.attention")


def is_sampled(number: int, dense: int) -> bool:
    """It takes each number below `dense`, and then a quarter as many for each doubling."""
    return number < dense or number % (1 << (number.bit_length() - dense.bit_length() + 2)) == 0


def name_of(callers: list[Any]) -> str:
    """The function that the script's line called, without the decorators around it."""
    names = [getattr(code, "co_qualname", code.co_name) for code in reversed(callers)]
    name: str = next((name for name in names if "<" not in name), names[0])
    return name.replace(".__init__", "")


class Recorder:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.torch: Any = None
        self.mode: Any = None
        self.dtypes: set[Any] = set()
        self.logged: list[str] = []
        self.on_standard_error: list[str] = []
        # Only a training run sets these. `adjust` gets each torch call's name and result.
        self.training_step = 0
        self.is_paused = False
        self.adjust: Callable[[str, Any], Any] | None = None
        # The second eager run sets this. It reaches a GPU's memory, which MALLOC_PERTURB_ does not.
        self.fills_unwritten = False
        self.start()

    def start(self) -> None:
        self.steps: list[dict[str, Any]] = []
        self.recorded: dict[str, int] = {}
        # For a line: its last training step, how many it had before that, and its last visit.
        self.visits: dict[tuple[Place, str], tuple[int, int, int]] = {}
        self.random_state = 0
        # The last visit was not recorded, so the random state may have moved unseen.
        self.has_gap = False
        self.compiled_depth = 0
        self.forget_visit()

    def forget_visit(self) -> None:
        self.place: Place | None = None
        # The kind, the call, its callers and the value that the visit will be recorded with.
        self.last: tuple[str, str, list[Any], object] | None = None
        # The answers of calls such as torch.equal in this visit, which rounding may change.
        self.flags: list[bool] = []
        # The parameters that a library's code has written to in this visit, by their ids.
        self.written: dict[int, Any] = {}

    def own_place(self) -> tuple[Place | None, list[Any]]:
        """The script's innermost line on the stack, and the library code between it and us."""
        frame: Any = sys._getframe(2)
        callers: list[Any] = []
        while frame and not self.compiled_depth:
            code = frame.f_code
            file = code.co_filename
            if file.startswith(self.folder):
                return (file[len(self.folder) :], frame.f_lineno), callers
            if file.startswith("<frozen importlib"):
                break
            if not file.startswith(HOOKS):
                callers.append(code)
            frame = frame.f_back
        return None, []

    def torch_call(self, function: Any, args: Any, kwargs: Any) -> Any:
        name = getattr(function, "__name__", "")
        if name == "__get__":
            # An attribute, such as `grad`, is read through its descriptor.
            name = getattr(function.__self__, "__name__", name)
            if name not in ("grad", "data"):
                return function(*args, **kwargs)
        if name in QUESTIONS:
            return function(*args, **kwargs)
        place, callers = self.own_place()
        # The line gets this result itself, from a function or from a module that it called.
        is_own = not callers or callers[-1].co_name in (name, *CALLS_A_MODULE)
        # A draw is a visit of its own, so that nothing else is put down to random numbers.
        is_draw = is_own and name.startswith(DRAWS)
        if is_draw and place == self.place and name.endswith("_"):
            # What it overwrites may be memory that was never written.
            self.last = None
        if place and (place != self.place or is_draw):
            self.end_visit()
            self.place = place
        result = function(*args, **kwargs)
        if type(result) is self.torch.Tensor:
            self.dtypes.add(result.dtype)
            if self.fills_unwritten and name.startswith(UNWRITTEN) and result.numel() < MAX_FILLED:
                # Some layouts and dtypes cannot be filled.
                with suppress(RuntimeError):
                    result.detach().fill_(3)
        if place:
            result = self.adjust(name, result) if self.adjust else result
            self.take(VALUE if is_own else INNER, name, callers, args, result)
            if is_draw:
                self.end_visit()
        return result

    def take(self, kind: str, name: str, callers: list[Any], args: Any, result: Any) -> None:
        value = args[0] if name in SHOWS_ITS_ARGUMENT else result
        parts = value if isinstance(value, (list, tuple)) else [value]
        if name.startswith(NO_RESULT):
            self.last = None
        elif type(value) is self.torch.Tensor or any(map(is_tensor, parts)):
            # Keep a gradient, and not what the line goes on to make of it.
            if name == "grad" or not (self.last and self.last[1] == "grad"):
                self.last = kind, name, callers, value
            target = args[0] if name == "data" else result if name.endswith("_") else None
            if kind == INNER and type(target) is self.torch.nn.Parameter:
                self.written[id(target)] = target
        # torch's own code asks a tensor many questions, which differ between its releases.
        elif not callers:
            is_plain = all(type(part) in (bool, int, float) for part in parts) or name == "grad"
            if is_plain and not self.last:
                self.last = kind, name, callers, value
            if type(value) is bool and len(self.flags) < MAX_FLAGS:
                self.flags.append(value)

    def end_visit(self) -> None:
        if self.place and self.last:
            kind, call, callers, value = self.last
            if kind == INNER and call != "grad":
                call = name_of(callers)
                value = Together(self.written.values()) if self.written else value
            self.add(self.place, kind, call, (value, *self.flags) if self.flags else value)
        self.forget_visit()

    def add(self, place: Place, kind: str, call: str, value: object, always: bool = False) -> None:
        """Ever fewer visits are recorded as a run goes on, so a long one takes little memory."""
        key = (place, call if call == COMPILED_CALL else kind)
        step, steps, visit = self.visits.get(key, (self.training_step, 0, -1))
        steps, visit = (steps, visit + 1) if step == self.training_step else (steps + 1, 0)
        self.visits[key] = self.training_step, steps, visit
        dense = DENSE.get(kind, USUALLY_DENSE)
        is_due = is_sampled(visit, dense) if steps < 2 else visit < LATER_VISITS
        has_room = self.recorded.get(kind, 0) < MAX_STEPS_OF_A_KIND or not (steps or visit)
        has_gap = self.has_gap
        self.has_gap = not (always or (is_due and has_room and is_sampled(steps, dense)))
        if self.has_gap:
            return
        self.recorded[kind] = self.recorded.get(kind, 0) + 1
        before, self.random_state = self.random_state, self.read_random_state()
        may_draw = not has_gap or call == COMPILED_CALL or call.startswith(DRAWS)
        self.steps.append(
            {
                "file": place[0],
                "line": place[1],
                "visit": visit,
                "call": call,
                "kind": kind,
                "training_step": self.training_step,
                "random_state": self.random_state,
                "drew_random": before != self.random_state and may_draw,
                "values": [{"form": value}] if kind == "text" else summaries(value),
            }
        )

    def log(self, place: Place, text: str) -> None:
        if len(self.logged) < MAX_LOG_RECORDS:
            self.logged.append(text)

    def read_random_state(self) -> int:
        torch = self.torch
        try:
            with torch._C.DisableTorchFunction():
                states = [torch.get_rng_state()]
                states += [torch.cuda.get_rng_state()] if torch.cuda.is_initialized() else []
                read = __import__("ctypes").string_at
                return zlib.crc32(b"".join(read(one.data_ptr(), len(one)) for one in states))
        except Exception:
            # Inside FakeTensorMode, for one, the state cannot be read.
            return self.random_state

    @contextmanager
    def mode_off(self) -> Iterator[None]:
        """Switches our mode off, and keeps any modes that the script has entered above it."""
        if (
            not self.mode
            or self.mode not in self.torch.overrides._get_current_function_mode_stack()
        ):
            yield
            return
        overrides = self.torch.overrides
        modes = overrides._get_current_function_mode_stack()

        def install(wanted: list[Any]) -> None:
            for _ in overrides._get_current_function_mode_stack():
                overrides._pop_mode()
            for mode in wanted:
                overrides._push_mode(mode)

        install([mode for mode in modes if mode is not self.mode])
        try:
            yield
        finally:
            install(modes)

    def compiled_call(self, function: Any, args: Any, kwargs: Any, is_eager: bool) -> Any:
        place, _ = self.own_place()
        if self.compiled_depth or threading.current_thread() is not threading.main_thread():
            return function(*args, **kwargs)
        with self.mode_off():
            self.end_visit()
            self.random_state = self.read_random_state()
        self.compiled_depth += 1
        try:
            if is_eager:
                # With nothing to compile, the mode can stay on, and see the dtypes inside.
                result = function(*args, **kwargs)
            else:
                with self.mode_off():
                    result = function(*args, **kwargs)
        finally:
            self.compiled_depth -= 1
        if place:
            with self.mode_off():
                self.add(place, VALUE, COMPILED_CALL, (result, *args, *kwargs.values()))
        return result

    def seen(self) -> dict[str, Any]:
        process = current_process()
        # A DataLoader's workers run ahead by chance. Their batches are seen where they are used.
        if getattr(process, "daemon", False):
            return {}
        with self.mode_off():
            self.end_visit()
        name = getattr(process, "name", "").replace("MainProcess", "")
        return {
            "process": os.environ.get("RANK", "") + name,
            "steps": self.steps,
            "dtypes": [str(one).rpartition(".")[2] for one in self.dtypes if one.is_floating_point],
            "logged": [*self.logged, *"".join(self.on_standard_error).splitlines()],
        }


def current_process() -> Any:
    multiprocessing = sys.modules.get("multiprocessing")
    return multiprocessing and multiprocessing.current_process()


def watch_torch_calls(recorder: Recorder, torch: Any) -> None:
    class Mode(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
        def __torch_function__(
            self, function: Any, types: Any, args: Any = (), kwargs: Any = None
        ) -> Any:
            if is_compiling(torch) or recorder.is_paused:
                return function(*args, **(kwargs or {}))
            return recorder.torch_call(function, args, kwargs or {})

    recorder.random_state = recorder.read_random_state()
    recorder.mode = Mode().__enter__()
    keep_fast_paths(recorder, torch)


def keep_fast_paths(recorder: Recorder, torch: Any) -> None:
    """Switches our mode off in attention layers, so that inference keeps its fused kernels."""

    def call(module: Any, *args: Any, **kwargs: Any) -> Any:
        if module.training or is_compiling(torch):
            return torch.nn.Module.__call__(module, *args, **kwargs)
        with recorder.mode_off():
            return torch.nn.Module.__call__(module, *args, **kwargs)

    for name in ("MultiheadAttention", "TransformerEncoderLayer", "TransformerEncoder"):
        getattr(torch.nn, name).__call__ = call


def watch_compiled_calls(
    recorder: Recorder, torch: Any, is_eager: bool, note: Callable[..., None]
) -> None:
    original = torch.compile

    def recorded(compiled: Any) -> Any:
        if isinstance(compiled, type):
            return compiled
        if hasattr(compiled, "_orig_mod"):
            compiled.forward = recorded(compiled.forward)
            return compiled

        @functools.wraps(compiled)
        def call(*args: Any, **kwargs: Any) -> Any:
            if is_compiling(torch):
                return compiled(*args, **kwargs)
            return recorder.compiled_call(compiled, args, kwargs, is_eager)

        return call

    @functools.wraps(original)
    def compile(model: Any = None, **options: Any) -> Any:
        if model is None:
            return functools.partial(compile, **options)
        if is_compiling(torch):
            return original(model, **options)
        if str(sys._getframe(1).f_globals.get("__name__")).startswith(TORCHS_OWN_CALLERS):
            return recorded(original(model, **options))
        note("backend", name=backend_name(options))
        with recorder.mode_off():
            return recorded(original(model, **options))

    torch.compile = compile


def watch(folder: str, role: str, note: Callable[..., None]) -> Callable[[], dict[str, Any]]:
    """Starts recording the code under this folder. Returns a function that gives what was seen."""
    recorder, is_eager = Recorder(folder), role != "plain"
    recorder.fills_unwritten = role == "eager-again"

    def patch(torch: Any) -> None:
        recorder.torch = torch
        if hasattr(torch, "overrides"):
            watch_torch_calls(recorder, torch)
        watch_compiled_calls(recorder, torch, is_eager, note)

    after_import("torch", patch)
    after_import("logging", functools.partial(watch_logging, recorder))
    os.register_at_fork(after_in_child=recorder.start)
    if "REPROMATRIX_PROBE_TRAINING" in os.environ:
        __import__("repromatrix_training").watch(recorder)
    else:
        watch_standard_error(recorder)
    return recorder.seen

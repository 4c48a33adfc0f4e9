"""Changes how a script compiles, without importing torch before the script does."""

from __future__ import annotations

import sys
import time
from importlib.machinery import PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

    Tell = Callable[..., None]

CLOCKS = ("time", "perf_counter", "monotonic", "process_time")
PATCHES: dict[str, list[Callable[[Any], object]]] = {}


def after_import(wanted: str, patch: Callable[[Any], object]) -> None:
    class Finder:
        @staticmethod
        def find_spec(name: str, path: Any = None, target: Any = None) -> Any:
            spec: Any = PathFinder.find_spec(name, path) if name == wanted else None
            if spec and spec.loader:
                execute = spec.loader.exec_module

                def execute_and_patch(module: Any) -> None:
                    execute(module)
                    for one in PATCHES[wanted]:
                        one(module)

                spec.loader.exec_module = execute_and_patch
            return spec

    if wanted not in PATCHES:
        sys.meta_path.insert(0, Finder)
    PATCHES.setdefault(wanted, []).append(patch)


def swap_backend(backend: str, tell: Tell) -> None:
    """Gives each call of torch.compile this backend. With "none", the call compiles nothing."""

    def patch(torch: Any) -> None:
        import functools

        original = torch.compile

        @functools.wraps(original)
        def compile(*args: Any, **options: Any) -> Any:
            # A backend of the script's own is part of what it tests.
            if isinstance(options.get("backend") or "", str):
                tell("swap")
                if backend == "none":
                    model = args[0] if args else options.get("model")
                    return (lambda function: function) if model is None else model
                options["backend"] = backend
                if backend != "inductor":
                    options = {k: v for k, v in options.items() if k not in ("mode", "options")}
            return original(*args, **options)

        torch.compile = compile

    after_import("torch", patch)


def run_eagerly(tell: Tell) -> None:
    """Nothing is compiled. What would have been is watched, for what can explain a difference."""

    def patch(torch: Any) -> None:
        def compile(model: Any = None, **options: Any) -> Any:
            backend = options.get("backend") or "inductor"
            caller = str(sys._getframe(1).f_globals.get("__name__"))
            # torch.cond and flex_attention compile by themselves, with backends of torch's.
            if not caller.startswith(("torch._higher_order_ops", "torch.nn.attention")):
                tell("backend", name=backend if isinstance(backend, str) else "own")
            if model is None:
                return lambda function: watching_randomness(torch, function, tell)
            return watching_randomness(torch, model, tell)

        torch.compile = compile

    after_import("torch", patch)


def watching_randomness(torch: Any, model: Any, tell: Tell) -> Any:
    import functools

    def random_state() -> list[object]:
        # Inside FakeTensorMode, for one, the state cannot be read.
        try:
            on_gpu = torch.cuda.get_rng_state().tolist() if torch.cuda.is_initialized() else None
            return [torch.get_rng_state().tolist(), on_gpu]
        except Exception:
            return []

    states = []

    def before(*_: object) -> None:
        states.append(random_state())

    def after(*_: object) -> None:
        if states.pop() != random_state():
            tell("randomness")

    if isinstance(model, type):
        return model
    if hasattr(model, "register_forward_hook"):
        # A module must stay one, for its parameters and methods.
        model.register_forward_pre_hook(before)
        model.register_forward_hook(after)
        return model

    @functools.wraps(model)
    def watched(*args: Any, **kwargs: Any) -> Any:
        before()
        result = model(*args, **kwargs)
        after()
        return result

    return watched


def seed_generators(seed: int) -> None:
    """A script that seeds nothing then draws the same inputs in each run."""
    after_import("random", lambda random: random.seed(seed))
    after_import("numpy.random", lambda random: random.seed(seed))
    after_import("torch", lambda torch: hasattr(torch, "manual_seed") and torch.manual_seed(seed))
    if "random" in sys.modules:
        sys.modules["random"].seed(seed)


def skew_clocks() -> None:
    """Eager runs are so quick that two may print the same time. In this one, no time is alike."""
    readings = [0]

    def skewed(clock: Callable[[], float], second: int) -> Callable[[], float]:
        def read() -> float:
            caller = str(sys._getframe(1).f_globals.get("__name__", "timeit"))
            if not caller.startswith(("__main__", "timeit", "torch.utils.benchmark")):
                return clock()
            readings[0] += 1
            # Unevenly, so that the ratio of two times changes too.
            return clock() + second * readings[0] ** 2

        return read

    for name in CLOCKS:
        setattr(time, name, skewed(getattr(time, name), 1))
        setattr(time, f"{name}_ns", skewed(getattr(time, f"{name}_ns"), 10**9))

"""Changes how a script compiles, without importing torch before the script does."""

from __future__ import annotations

import _thread
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

    Note = Callable[..., None]

CLOCKS = ("time", "perf_counter", "monotonic", "process_time")
PATCHES: dict[str, list[Callable[[Any], object]]] = {}


class Patcher:
    """Finds a module as Python would, and patches it once it has been imported."""

    @classmethod
    def find_spec(cls, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in PATCHES:
            return None
        others = (one for one in sys.meta_path if one is not cls and hasattr(one, "find_spec"))
        spec: Any = next(filter(None, (one.find_spec(name, path, target) for one in others)), None)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_patch(module: Any) -> None:
                execute(module)
                for patch in PATCHES[name]:
                    patch(module)

            spec.loader.exec_module = execute_and_patch
        return spec


def after_import(name: str, patch: Callable[[Any], object]) -> None:
    if name in sys.modules:
        patch(sys.modules[name])
        return
    if not PATCHES:
        sys.meta_path.insert(0, Patcher)
    PATCHES.setdefault(name, []).append(patch)


def around_imports(folder: str, before: Callable[[], Callable[[], None]]) -> None:
    """Calls `before` as a library starts to load, and what that returns once it has loaded."""
    bootstrap: Any = sys.modules["_frozen_importlib"]
    # Python calls this only for a module that is not loaded yet.
    original = bootstrap._find_and_load
    loading = _thread.allocate_lock()

    def is_own(name: str) -> bool:
        path = folder + name.partition(".")[0]
        return os.path.exists(path) or os.path.exists(f"{path}.py")

    def find_and_load(name: str, *rest: Any) -> Any:
        if loading.locked() or is_own(name) or not loading.acquire(blocking=False):
            return original(name, *rest)
        after = before()
        try:
            return original(name, *rest)
        finally:
            after()
            loading.release()

    bootstrap._find_and_load = find_and_load


def is_called_by_script(folder: str) -> bool:
    """Whether the script called torch.compile, directly or through a module's own method."""
    frame = sys._getframe(1)
    while frame.f_back and (
        frame.f_code.co_name == "compile" or str(frame.f_globals.get("__name__")) == __name__
    ):
        frame = frame.f_back
    return frame.f_code.co_filename.startswith(folder)


def notice_compile(folder: str, note: Note) -> None:
    """Notes the script's first call of torch.compile, and then takes itself out of the way."""

    def patch(torch: Any) -> None:
        import functools

        original = torch.compile

        @functools.wraps(original)
        def compile(*args: Any, **options: Any) -> Any:
            if is_called_by_script(folder):
                note("backend", name=backend_name(options))
                torch.compile = original
            return original(*args, **options)

        torch.compile = compile

    after_import("torch", patch)


def is_compiling(torch: Any) -> bool:
    return hasattr(torch, "compiler") and bool(torch.compiler.is_compiling())


def backend_name(options: dict[str, Any]) -> str:
    backend = options.get("backend") or "inductor"
    return backend if isinstance(backend, str) else "own"


def swap_backend(backend: str, note: Note) -> None:
    """Gives each call of torch.compile this backend. With "none", the call compiles nothing."""

    def patch(torch: Any) -> None:
        import functools

        original = torch.compile

        @functools.wraps(original)
        def compile(*args: Any, **options: Any) -> Any:
            # A backend of the script's own is part of what it tests.
            if backend_name(options) != "own":
                note("swap")
                if backend == "none":
                    model = args[0] if args else options.get("model")
                    return (lambda function: function) if model is None else model
                options["backend"] = backend
                if backend != "inductor":
                    options = {k: v for k, v in options.items() if k not in ("mode", "options")}
            return original(*args, **options)

        torch.compile = compile

    after_import("torch", patch)


def switch_compiling_off() -> None:
    def patch(torch: Any) -> None:
        def compile(model: Any = None, **options: Any) -> Any:
            if model is None:
                return compile
            if hasattr(model, "named_parameters") and not isinstance(model, type):
                # This wraps a module as compiling does, so that both runs see the same names.
                return __import__("torch._dynamo")._dynamo.disable(model)
            return model

        torch.compile = compile

    after_import("torch", patch)


def seed_generators(seed: int) -> None:
    """A script that seeds nothing then draws the same inputs in each run."""
    after_import("random", lambda random: random.seed(seed))
    after_import("numpy.random", lambda random: random.seed(seed))
    after_import("torch", lambda torch: hasattr(torch, "manual_seed") and torch.manual_seed(seed))


def skew_clocks(folder: str) -> None:
    """Skews the script's clocks, so that this run prints other times than any other run."""
    readings = [0]

    def skewed(clock: Callable[[], float], second: int) -> Callable[[], float]:
        def read() -> float:
            frame = sys._getframe(1)
            caller = str(frame.f_globals.get("__name__", "timeit"))
            is_own = frame.f_code.co_filename.startswith(folder)
            if not (is_own or caller.startswith(("timeit", "torch.utils.benchmark"))):
                return clock()
            readings[0] += 1
            # Unevenly, so that the ratio of two times changes too.
            return clock() + second * readings[0] ** 2

        return read

    for name in CLOCKS:
        setattr(time, name, skewed(getattr(time, name), 1))
        setattr(time, f"{name}_ns", skewed(getattr(time, f"{name}_ns"), 10**9))

"""Gives each call of torch.compile another backend, without importing torch before the script."""

from __future__ import annotations

import sys
from importlib.machinery import PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable


def swap_backend(backend: str, on_swap: Callable[[], None]) -> None:
    def patch(torch: Any) -> None:
        import functools

        original = torch.compile

        @functools.wraps(original)
        def compile(*args: Any, **options: Any) -> Any:
            # A backend of the script's own is part of what it tests.
            if isinstance(options.get("backend") or "", str):
                on_swap()
                if backend == "none":
                    model = args[0] if args else options.get("model")
                    return (lambda function: function) if model is None else model
                options["backend"] = backend
                if backend != "inductor":
                    options = {k: v for k, v in options.items() if k not in ("mode", "options")}
            return original(*args, **options)

        torch.compile = compile

    class Finder:
        @staticmethod
        def find_spec(name: str, path: Any = None, target: Any = None) -> Any:
            spec: Any = PathFinder.find_spec(name, path) if name == "torch" else None
            if spec and spec.loader:
                execute = spec.loader.exec_module

                def execute_and_patch(module: Any) -> None:
                    execute(module)
                    patch(module)

                spec.loader.exec_module = execute_and_patch
            return spec

    sys.meta_path.insert(0, Finder)

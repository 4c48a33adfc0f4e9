"""Runs one script after another, each in a fork of this process, which keeps their imports.

It reads the requests that a supervisor would, one a line, and answers each with ">" and a
supervisor's report. All of them have its own scratch folder, which it clears in between. Its
arguments are the modules to import before the first.
"""

from __future__ import annotations

import atexit
import contextlib
import gc
import importlib
import json
import os
import select
import shutil
import signal
import sys
import threading
import time
import types
from pathlib import Path
from typing import Any, NoReturn

# It is put beside this script.
supervisor = importlib.import_module("supervisor")
# The probe wraps this one.
leave = os._exit


def prepare(request: dict[str, Any], scratch: Path) -> None:
    """Resets the scratch folder for the next script, but keeps Inductor's built kernels."""
    for path in [*scratch.glob("*"), *scratch.glob("tmp/*")]:
        if path.is_file() or path.is_symlink():
            path.unlink()
        elif path.name != "tmp" and not path.name.startswith("torchinductor_"):
            shutil.rmtree(path, ignore_errors=True)
    for name in ("home", "tmp", "work"):
        (scratch / name).mkdir(exist_ok=True)
    for name, data in request["files"].items():
        (scratch / name).parent.mkdir(parents=True, exist_ok=True)
        (scratch / name).write_bytes(data.encode("latin-1"))


def become_script(request: dict[str, Any], scratch: Path) -> NoReturn:
    """Does what `python script.py` would, short of the slow teardown at its end."""
    os.chdir(scratch / "work")
    os.environ.update(request["env"])
    sys.argv = request["argv"][1:]
    sys.path[:0] = request["env"]["PYTHONPATH"].split(os.pathsep)
    importlib.invalidate_caches()
    sys.modules.pop("sitecustomize", None)
    importlib.import_module("sitecustomize")
    sys.path.insert(0, os.getcwd())
    imports = (scratch / "imports").open("w", buffering=1)
    sys.addaudithook(lambda event, details: event == "import" and imports.write(f"{details[0]}\n"))
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    main.__file__, status = sys.argv[0], 0
    try:
        source = Path(sys.argv[0]).read_bytes()
        exec(compile(source, sys.argv[0], "exec", dont_inherit=True), vars(main))
    except SystemExit as request_to_exit:
        code = request_to_exit.code
        status = code & 255 if isinstance(code, int) else int(code is not None)
    except BaseException as error:
        sys.excepthook(type(error), error, error.__traceback__)
        status = 1
    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()
    leave(status)


def run(request: dict[str, Any], scratch: Path, answers: int) -> dict[str, Any]:
    (reading, writing), started = os.pipe(), time.monotonic()
    child = os.fork()
    if not child:
        try:
            os.setsid()
            os.close(answers)
            for descriptor, source in enumerate([os.open(os.devnull, os.O_RDONLY), *[writing] * 2]):
                os.dup2(source, descriptor)
            become_script(request, scratch)
        finally:
            leave(1)
    os.close(writing)
    output, stopped_by = supervisor.Output(reading), None
    while not (stopped_by or os.waitid(os.P_PID, child, os.WEXITED | os.WNOHANG | os.WNOWAIT)):
        ready = select.select([0, reading] if output.is_open else [0], [], [], 0.01)[0]
        if reading in ready:
            output.read()
        # Our input has nothing more to say, unless it is that the runner has gone.
        if 0 in ready or time.monotonic() - started > request["seconds"]:
            stopped_by = "time"
    for kill in (os.killpg, os.kill):
        with contextlib.suppress(OSError):
            kill(child, signal.SIGKILL)
    status = os.waitpid(child, 0)[1]
    output.drain()
    os.close(reading)
    return {
        "status": -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status),
        "seconds": time.monotonic() - started,
        "stopped_by": stopped_by,
        "output": output.text(),
        "truncated": output.dropped > 0,
        "collected": supervisor.collect(scratch, request["collect"]),
        "free": shutil.disk_usage(scratch).free,
        "fault": "",
    }


def preload(names: list[str]) -> None:
    for name in names:
        with contextlib.suppress(Exception, SystemExit):
            importlib.import_module(name)
    # Otherwise each fork's garbage collector would go through all of torch, and so copy it.
    gc.freeze()


def serve() -> None:
    scratch, answers = Path.cwd().parent, os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    os.chdir(scratch)
    # The script's own modules must not be found from here.
    del sys.path[0], sys.modules["supervisor"]
    preload(sys.argv[1:])
    answers.write(">\n")
    while line := sys.stdin.readline().strip():
        request = json.loads(line)
        prepare(request, scratch)
        report = run(request, scratch, answers.fileno())
        preload(supervisor.collect(scratch, ["imports"]).get("imports", "").split())
        answers.write(f">{json.dumps(report)}\n")


if __name__ == "__main__":
    server = sys.modules["__main__"]
    serve()

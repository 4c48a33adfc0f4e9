"""Watches an attempt from inside. Python loads this in the script's process and in each child.

It appends one Python literal per line to REPROMATRIX_PROBE_FILE. It never imports torch, since
import order can be the bug, and it leaves the script to run as plain `python script.py` does.
"""

from __future__ import annotations

import atexit
import builtins
import os
import sys
import threading

# Importing typing would change what is loaded before the script.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

FILE = os.environ.get("REPROMATRIX_PROBE_FILE", "")
SCRIPT = os.environ.get("REPROMATRIX_PROBE_SCRIPT", "")
# The script's own code is what lies in its folder.
FOLDER = os.path.dirname(SCRIPT) + os.sep
PACKAGES = os.environ.get("REPROMATRIX_PROBE_PACKAGES", "").split()
BACKEND = os.environ.get("REPROMATRIX_PROBE_BACKEND", "")
WATCHES = os.environ.get("REPROMATRIX_PROBE_WATCHES", "").split()
# For a comparison of runs: "plain", "eager" or "eager-again".
ROLE = os.environ.get("REPROMATRIX_PROBE_ROLE", "")
MAX_LINKS = 24
MAX_OWN_LINES = 32
MAX_EXCEPTIONS_OF_A_KIND = 16
MESSAGE_HALF = 8000

recorded: list[tuple[str, int]] = []
# Each watcher adds a function that gives what it has seen so far.
watchers: list[Callable[[], dict[str, Any]]] = []


def write(event: str, gather: Callable[[], dict[str, Any]]) -> None:
    try:
        line = ascii({"event": event, "pid": os.getpid(), **gather()}) + "\n"
        descriptor = os.open(FILE, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        try:
            os.write(descriptor, line.encode())
        finally:
            os.close(descriptor)
    except Exception:
        # The script must not notice. With a record missing, the attempt cannot pass.
        pass


def text_of(value: object) -> str:
    try:
        text = "".join(str(value))
    except Exception:
        return "<unprintable>"
    if len(text) <= 2 * MESSAGE_HALF:
        return text
    return text[:MESSAGE_HALF] + "\n[...]\n" + text[-MESSAGE_HALF:]


def names_own_code(message: str) -> bool:
    """Whether the message opens with a class or a function that the script's own code defines."""
    name = message.lstrip("'").replace("'", ".").replace("(", ".").partition(".")[0]
    modules = list(sys.modules.values()) if name.isidentifier() else []
    return any(
        scope[name].__module__ == scope["__name__"]
        for scope in (vars(one) for one in modules if type(one) is type(sys))
        if issubclass(type(scope.get(name)), (type, type(write)))
        if scope["__name__"] == "__main__" or str(scope.get("__file__")).startswith(FOLDER)
    )


def describe_link(error: BaseException, relation: str) -> dict[str, Any]:
    package, own_lines = "", []
    traceback = error.__traceback__
    while traceback:
        frame = traceback.tb_frame
        file, name = frame.f_code.co_filename, str(frame.f_globals.get("__name__", ""))
        if file.startswith(FOLDER):
            own_lines.append((file[len(FOLDER) :], traceback.tb_lineno or 0))
            name = "__main__"
        # A failed look-up belongs to the code that asked, not to the machinery that answered.
        if frame.f_code.co_name != "__getattr__" and "importlib" not in name:
            package = name.partition(".")[0]
        traceback = traceback.tb_next
    message = text_of(error)
    return {
        "classes": [base.__name__ for base in type(error).__mro__[:-1]],
        "message": message,
        "names_own_code": names_own_code(message),
        "relation": relation,
        "package": package,
        "own_lines": own_lines[-MAX_OWN_LINES:],
    }


def describe_chain(first: BaseException) -> list[dict[str, Any]]:
    links: list[dict[str, Any]] = []
    seen = set()
    pending: list[tuple[object, str]] = [(first, "raised")]
    while pending and len(links) < MAX_LINKS:
        error, relation = pending.pop(0)
        if not isinstance(error, BaseException) or id(error) in seen:
            continue
        seen.add(id(error))
        links.append(describe_link(error, relation))
        members = [error.__dict__.get("inner_exception"), error.__cause__]
        if "BaseExceptionGroup" in links[-1]["classes"]:
            members += getattr(error, "exceptions", ())
        # torch's wrappers suppress the context, and yet it is the real error.
        context = error.__context__, "wrapped" if error.__suppress_context__ else "handled"
        pending[:0] = [*((member, "wrapped") for member in members), context]
    return links


def compile_failures() -> list[tuple[str, str, bool]]:
    """Frames that Dynamo failed on, including those whose error nobody saw."""
    errors = sys.modules.get("torch._dynamo.exc")
    unsupported = getattr(errors, "Unsupported", None)
    failures = []
    for metrics in list(
        getattr(sys.modules.get("torch._dynamo.utils"), "_compilation_metrics", ())
    ):
        fail_type = getattr(metrics, "fail_type", None)
        if fail_type:
            # Up to 2.4 this reads "<class 'module.Name'>".
            name = str(fail_type).rstrip("'>").replace("'", ".").rpartition(".")[2]
            is_break = name == "Unsupported" or (
                unsupported in getattr(getattr(errors, name, None), "__mro__", ())
            )
            failures.append((name, text_of(getattr(metrics, "fail_reason", ""))[:2000], is_break))
    return failures


def has_traced() -> bool:
    """Whether Dynamo traced. It may have made no graph, as when a fix ends in a graph break."""
    counter = getattr(sys.modules.get("torch._dynamo.output_graph"), "_compile_id_counter", None)
    if counter is not None:
        return repr(counter) != "count(0)"
    return bool(getattr(sys.modules.get("torch._dynamo.convert_frame"), "FRAME_COUNTER", 0))


def facts() -> dict[str, Any]:
    torch = getattr(sys.modules.get("torch"), "__dict__", {})
    origins = {name: getattr(sys.modules.get(name), "__file__", None) for name in PACKAGES}
    inductor = sys.modules.get("torch._inductor.config")
    return {
        **{key: value for seen in watchers for key, value in seen().items()},
        "fallback_random": getattr(inductor, "fallback_random", None) is True,
        "torch": text_of(torch.get("__version__", "")),
        "cuda": text_of(getattr(sys.modules.get("torch.version"), "cuda", None) or ""),
        "commit": text_of(getattr(sys.modules.get("torch.version"), "git_version", None) or ""),
        "used_gpu": bool(getattr(sys.modules.get("torch.cuda"), "_initialized", False)),
        "origins": {name: text_of(path) for name, path in origins.items() if path},
        "traced": has_traced(),
        "compile_failures": compile_failures(),
    }


def record_exception(error: BaseException | None, where: str) -> None:
    """Writes it at once, since a thread that never ends would prevent the end record."""
    if error is None or (isinstance(error, SystemExit) and not error.code):
        return
    if sum(kind == where for kind, _ in recorded) < MAX_EXCEPTIONS_OF_A_KIND:
        recorded.append((where, id(error)))
        write("exception", lambda: {"where": where, "links": describe_chain(error)})
        write("facts", facts)


def record_end(how: str) -> None:
    # Scripts and init_process_group replace sys.excepthook. Test runners also set last_value.
    last = getattr(sys, "last_value", None)
    if ("main", id(last)) not in recorded:
        record_exception(last, "main")
    write("end", lambda: {"how": how, **facts()})


def observed(original: Callable[..., Any], observe: Callable[..., None]) -> Callable[..., Any]:
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        observe(*args)
        return original(*args, **kwargs)

    return wrapper


def on_unraisable(details: Any) -> None:
    record_exception(
        details.exc_value, "atexit" if "atexit" in str(details.err_msg) else "destructor"
    )


def on_exit_request(code: object = None, *_: object) -> None:
    # The wait status keeps eight bits, so that exit(256) would read as success.
    # Written at once, since a thread that never ends would make the exit look like a hang.
    if isinstance(code, int):
        write("exit", lambda: {"code": int(code)})


def watching_workers(waitpid: Callable[..., tuple[int, int]]) -> Callable[..., tuple[int, int]]:
    """A worker that crashes prints nothing, and its parent need not check on it."""

    def wrapper(*args: Any) -> tuple[int, int]:
        pid, status = waitpid(*args)
        return pid, record_child(status)

    return wrapper


def record_child(status: int) -> int:
    if not status:
        return status
    frame, callers = sys._getframe(2), []
    while frame:
        callers.append(str(frame.f_globals.get("__name__")).partition(".")[0])
        frame = frame.f_back  # type: ignore[assignment]
    if callers[0] == "multiprocessing":
        write("worker", lambda: {"status": status})
    # Inductor's own subprocesses may crash by design, as they try CPU instructions.
    elif "torch" not in callers:
        write("child", lambda: {"status": status})
    return status


def watch_system() -> None:
    original = os.system

    def system(command: Any) -> int:
        return record_child(original(command))

    # Tests of torch.load pickle this function, which must then be found under its usual name.
    system.__module__, system.__qualname__ = original.__module__, "system"
    os.system = sys.modules[original.__module__].system = system  # type: ignore[attr-defined]


def watch_threads() -> None:
    """pytest replaces threading.excepthook, so this watches the code that calls it."""
    make = threading._make_invoke_excepthook  # type: ignore[attr-defined]
    threading._make_invoke_excepthook = lambda: observed(  # type: ignore[attr-defined]
        make(), lambda _: record_exception(sys.exc_info()[1], "thread")
    )


def note(event: str, **data: object) -> None:
    write(event, lambda: data)


def prepare_comparison() -> None:
    swap = __import__("repromatrix_swap")
    swap.seed_generators(int(os.environ["REPROMATRIX_PROBE_SEED"]))
    if ROLE != "plain":
        swap.switch_compiling_off()
    if ROLE == "eager-again":
        swap.skew_clocks(FOLDER)
    watchers.append(__import__("repromatrix_values").watch(FOLDER, ROLE, note))
    # Apart from the warnings and logs that only compiling brings. Children inherit it.
    path = os.environ.pop("REPROMATRIX_PROBE_STDOUT", "")
    if path:
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), 1)


def load_shadowed_sitecustomize() -> None:
    here = os.path.dirname(__file__)
    for folder in sys.path:
        path = os.path.join(folder, "sitecustomize.py")
        if folder != here and os.path.isfile(path):
            with open(path, "rb") as file:
                code = compile(file.read(), path, "exec", dont_inherit=True)
            exec(code, {"__name__": "sitecustomize", "__file__": path})
            return


def install() -> None:
    write("start", lambda: {"python": "{}.{}.{}".format(*sys.version_info)})
    sys.excepthook = observed(sys.excepthook, lambda _, error, __: record_exception(error, "main"))
    sys.unraisablehook = observed(sys.unraisablehook, on_unraisable)
    if hasattr(threading, "_make_invoke_excepthook"):
        watch_threads()
    for owner, name in ((sys, "exit"), (builtins, "exit"), (builtins, "quit")):
        setattr(owner, name, observed(getattr(owner, name), on_exit_request))
    # Forked children end here, and skip atexit.
    os._exit = observed(os._exit, lambda *_: record_end("abrupt"))
    os.waitpid, os.wait = watching_workers(os.waitpid), watching_workers(os.wait)
    watch_system()
    atexit.register(record_end, "normal")
    if os.environ.get("REPROMATRIX_PROBE_GUARD"):
        __import__("repromatrix_guard").guard(SCRIPT)
    if BACKEND:
        __import__("repromatrix_swap").swap_backend(BACKEND, note)
    if "values" in WATCHES:
        prepare_comparison()
    elif "REPROMATRIX_PROBE_LIMIT" in os.environ:
        __import__("repromatrix_limit").watch()
    if "compile" in WATCHES:
        __import__("repromatrix_swap").notice_compile(FOLDER, note)
    if "warnings" in WATCHES:
        __import__("repromatrix_warnings").watch(FOLDER, note)
    if "lines" in WATCHES:
        watchers.append(__import__("repromatrix_lines").watch(FOLDER, describe_chain))
    if "memory" in WATCHES:
        watchers.append(__import__("repromatrix_memory").watch(FOLDER, note))
    if "time" in WATCHES:
        watchers.append(__import__("repromatrix_time").watch(FOLDER))
    if "operators" in WATCHES:
        watchers.append(__import__("repromatrix_time").profile())


if FILE:
    install()
    load_shadowed_sitecustomize()

"""Runs commands on this machine, as this user."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import weakref
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from repromatrix.backends.folder import Folder
from repromatrix.backends.hardware import cpu_model, instruction_sets, platform_name
from repromatrix.backends.messages import failure, read_report, request_for, scratch_in
from repromatrix.backends.protocol import DISK_FULL, Command, Completed
from repromatrix.backends.settings import BackendSettings
from repromatrix.model.errors import Cancelled, HostError
from repromatrix.model.gpu import Gpu
from repromatrix.model.records import Host

# multiprocessing puts sockets in TMPDIR, and a socket's path has at most 107 bytes.
_MAX_TEMP_PATH = 30

_Supervisor = subprocess.Popen[bytes]


class LocalBackend:
    safety_note = "Scripts run on this machine with your rights: run only cases that you trust."
    is_confined = False

    def __init__(self, cache: Path, settings: BackendSettings | None = None) -> None:
        self._processes = (settings or BackendSettings()).processes(os.cpu_count() or 1)
        self.storage = Folder(cache)
        self._busy: set[_Supervisor] = set()
        # Starting a supervisor takes longer than many a command, so each serves several.
        self._idle: list[_Supervisor] = []
        weakref.finalize(self, _stop, self._idle)
        self._cancelled = False
        self._lock = threading.Lock()

    def prepare(self) -> None:
        if sys.platform == "win32":
            raise HostError(
                "Scripts cannot be run on Windows itself, so run this command in WSL 2."
            )

    def variables(self) -> Mapping[str, str]:
        return os.environ

    def host(self, gpu: Gpu | None = None) -> Host:
        gpu_name = gpu.name if gpu else ""
        return Host("local", platform_name(), cpu_model(), gpu_name, "", instruction_sets())

    def new_scratch(self) -> Path:
        folder = Path(tempfile.gettempdir()).resolve()
        return scratch_in(folder if len(str(folder)) <= _MAX_TEMP_PATH else Path("/tmp").resolve())

    def run(self, command: Command) -> Completed:
        with self._supervised(command) as completed:
            return completed

    def interact(self, command: Command) -> int:
        with self._supervised(replace(command, argv=())) as ready:
            if ready.fault:
                raise HostError(f"Cannot open the shell: {ready.fault}.")
            # Ctrl-C is for the shell. A handler, unlike SIG_IGN, is not inherited.
            ours = signal.signal(signal.SIGINT, lambda *_: None)
            try:
                status = subprocess.call(
                    command.argv, env=command.env, cwd=command.scratch / "work"
                )
            finally:
                signal.signal(signal.SIGINT, ours)
        return status if status >= 0 else 128 - status

    @contextmanager
    def _supervised(self, command: Command) -> Iterator[Completed]:
        self.prepare()
        supervisor, is_reusable = self._take_supervisor(), False
        try:
            report = _exchange(supervisor, request_for(command, self._processes), command)
            if report.endswith(b"\n"):
                done = read_report(report, DISK_FULL)
                # After any other command, its input may hold more, or a process may still be dying.
                is_plain = bool(command.argv) and not command.talk
                is_reusable = is_plain and not (done.fault or done.ending.stopped_by)
                yield done
            elif self._cancelled:
                raise Cancelled
            else:
                yield failure("the process that watched it was killed from outside")
        finally:
            with self._lock:
                self._busy.remove(supervisor)
                if is_reusable:
                    self._idle.append(supervisor)
            if not is_reusable:
                _stop([supervisor])

    def _take_supervisor(self) -> _Supervisor:
        with self._lock:
            if self._cancelled:
                raise Cancelled
            while self._idle and self._idle[-1].poll() is not None:
                _stop([self._idle.pop()])
            supervisor = self._idle.pop() if self._idle else _start_supervisor()
            self._busy.add(supervisor)
            return supervisor

    def cancel(self) -> None:
        with self._lock:
            self._cancelled = True
            for supervisor in self._busy:
                assert supervisor.stdin
                with suppress(OSError):
                    supervisor.stdin.close()


def _start_supervisor() -> _Supervisor:
    # In a session of its own, Ctrl-C does not reach it: it stops when its input closes.
    # As a module it has bytecode, and with our path it needs no site.
    return subprocess.Popen(
        [sys.executable, "-P", "-S", "-m", "repromatrix.backends.supervisor"],
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
    )


def _exchange(supervisor: _Supervisor, request: bytes, command: Command) -> bytes:
    """Sends the request, answers whatever the command asks, and returns the report's line."""
    assert supervisor.stdin
    assert supervisor.stdout
    message = request
    while True:
        # The supervisor may have died, or `cancel` may have closed its input.
        with suppress(BrokenPipeError, ValueError):
            supervisor.stdin.write(message)
            supervisor.stdin.flush()
        line = supervisor.stdout.readline()
        if not (line.startswith(b">") and command.talk):
            return line
        message = command.talk(line[1:])


def _stop(supervisors: list[_Supervisor]) -> None:
    """Closes the pipes of each, and waits until it has cleaned up and ended."""
    for supervisor in supervisors:
        with suppress(BrokenPipeError), supervisor:
            pass

"""Runs one command at a time within its limits, and leaves none of its processes or files behind.

This is a process of its own, so the limits hold even if the runner is killed. It reads each command
as one JSON line, and takes the end of its input as the runner's death or an order to stop.
In a container it is process 1, on the image's Python: 3.8 or newer, with no packages.
"""

from __future__ import annotations

import contextlib
import ctypes
import json
import os
import re
import resource
import select
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import psutil

OUTPUT_HALF = 128 * 1024
MAX_COLLECTED_BYTES = 16 * 2**20
MAX_COPIED_BYTES = 2**20
POLL_SECONDS = 0.05
MEMORY_POLL_SECONDS = 0.2
# A command that talks is mostly idle, and each poll reads all of /proc.
TALKING_POLL_SECONDS = 1
PR_SET_PDEATHSIG = 1
PR_SET_DUMPABLE = 4
PR_SET_CHILD_SUBREAPER = 36


class Output:
    """Drains a pipe, keeping its head and tail."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self.is_open = True
        self.head = self.tail = b""
        self.dropped = 0

    def read(self) -> None:
        chunk = os.read(self.descriptor, 1 << 16)
        self.is_open = bool(chunk)
        room = OUTPUT_HALF - len(self.head)
        self.head += chunk[:room]
        self.tail += chunk[room:]
        self.dropped += max(0, len(self.tail) - OUTPUT_HALF)
        self.tail = self.tail[-OUTPUT_HALF:]

    def drain(self) -> None:
        deadline = time.monotonic() + 1
        while self.is_open and time.monotonic() < deadline:
            if not select.select([self.descriptor], [], [], 0)[0]:
                break
            self.read()

    def text(self) -> str:
        if not self.dropped:
            return (self.head + self.tail).decode(errors="replace")
        # Half of a path or of a secret would not be recognised and masked, so a cut line goes.
        head = self.head.rpartition(b"\n")[0] or self.head
        tail = self.tail.partition(b"\n")[2] or self.tail
        dropped = self.dropped + len(self.head + self.tail) - len(head + tail)
        gap = f"\n[... {dropped} bytes left out ...]\n".encode()
        return (head + gap + tail).decode(errors="replace")


def prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, value, 0, 0, 0)


def folder_size(folder: str) -> int:
    size = 0
    for parent, folders, files in os.walk(folder):
        for name in folders + files:
            with contextlib.suppress(OSError):
                # An empty file takes room too.
                size += max(os.lstat(os.path.join(parent, name)).st_blocks * 512, 1024)
    return size


class Descendants:
    """The command's processes, on a machine that has others too."""

    def __init__(self) -> None:
        self.breach = ""
        self.next_walk = 0.0
        # Those that leave the process group are then handed to us.
        prctl(PR_SET_CHILD_SUBREAPER, 1)

    def alive(self) -> list[psutil.Process]:
        if sys.platform == "linux":
            try:
                os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
            except ChildProcessError:
                return []
        # Imported here, since a container has no packages.
        import psutil

        return psutil.Process().children(recursive=True)

    def enter(self, command: dict[str, Any]) -> None:
        prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        if command["is_damaged"]:
            # Imported here, since a container has no packages.
            from repromatrix.backends.landlock import allow_changes_only_in

            writable = ["/dev/null", "/dev/zero"]
            if command["env"].get("CUDA_VISIBLE_DEVICES"):
                # CUDA names its threads through /proc.
                writable += ["/proc", "/dev/dxg", *map(str, Path("/dev").glob("nvidia*"))]
            allow_changes_only_in([command["scratch"], "/dev/shm"], writable)

    def broken_limit(self, command: dict[str, Any]) -> str:
        """Checks what a container's cgroup and temporary folder would enforce."""
        tree = self.alive()
        if self.use_more_than(command["memory"], tree):
            return "memory"
        if len(tree) > command["processes"]:
            self.breach = f"it started over {command['processes']} processes: start fewer"
        elif (started := time.monotonic()) > self.next_walk:
            if folder_size(command["scratch"]) > command["memory"] // 2:
                self.breach = "it filled its folders, which hold half of --max-memory: raise that"
            self.next_walk = started + 20 * (time.monotonic() - started)
        return "other" if self.breach else ""

    def exceed_memory(self, memory: int) -> bool:
        return self.use_more_than(memory, self.alive())

    @staticmethod
    def use_more_than(memory: int, tree: list[psutil.Process]) -> bool:
        """RLIMIT_AS would not do: torch maps several GB that it never touches."""

        def total(method: str, field: str) -> int:
            used = 0
            for process in tree:
                # It may have ended, for which psutil has errors of its own.
                with contextlib.suppress(Exception):
                    used += getattr(getattr(process, method)(), field)
            return used

        # RSS is cheap, but counts shared pages once for each process. PSS is slow and exact.
        # Only Linux has it, and macOS refuses the whole call for another process.
        is_over = total("memory_info", "rss") > memory
        return is_over and (sys.platform != "linux" or total("memory_full_info", "pss") > memory)

    def kill(self) -> None:
        deadline = time.monotonic() + 30
        while (strays := self.alive()) and time.monotonic() < deadline:
            # All before waiting for any, or the rest would go on spawning.
            for stray in strays:
                with contextlib.suppress(Exception):
                    stray.kill()
            for stray in strays:
                with contextlib.suppress(Exception):
                    stray.wait(POLL_SECONDS)

    def fault(self, status: int) -> str:
        return self.breach


class Container:
    """Every other process of our container, whose cgroup enforces the limits."""

    def __init__(self) -> None:
        assert os.getpid() == 1, "anywhere else, kill(-1) would reach processes that are not ours"
        # The command has our user id. This keeps it out of our memory and our pipes.
        prctl(PR_SET_DUMPABLE, 0)
        self.was_short_of_shared_memory = False

    def enter(self, command: dict[str, Any]) -> None:
        # At the memory limit, the kernel must choose the command and not us.
        prctl(PR_SET_DUMPABLE, 1)
        with contextlib.suppress(OSError):
            Path("/proc/self/oom_score_adj").write_text("1000")

    def broken_limit(self, command: dict[str, Any]) -> str:
        if self.exceed_memory(command["memory"]):
            return "memory"
        return "other" if self.has_too_many_processes(command["processes"]) else ""

    def has_too_many_processes(self, limit: int) -> bool:
        """Whether the cgroup has refused a process, even if the script caught that error."""
        return self.was_refused_a_process()

    def was_refused_a_process(self) -> bool:
        return bool(self.count("max ", "pids.events", "pids/pids.events"))

    def sample_shared_memory(self) -> None:
        """Samples during the run, since a crash frees it. It is seldom seen completely full."""
        with contextlib.suppress(OSError):
            usage = shutil.disk_usage("/dev/shm")
            self.was_short_of_shared_memory |= usage.free < usage.total / 4

    def exceed_memory(self, memory: int) -> bool:
        """Whether a process was killed at our memory limit, and not by the host's OOM killer."""
        self.sample_shared_memory()
        kills = self.count("oom_kill ", "memory.events", "memory/memory.oom_control")
        # On cgroup v1 the peak shows it, since recent kernels leave `failcnt` at 0.
        peak = self.count(
            "", "memory/memory.memsw.max_usage_in_bytes", "memory/memory.max_usage_in_bytes"
        )
        return bool(kills and (self.count("oom ", "memory.events") or peak > 0.95 * memory))

    def kill(self) -> None:
        with contextlib.suppress(OSError):
            os.kill(-1, signal.SIGKILL)

    def fault(self, status: int) -> str:
        if status == -signal.SIGBUS and self.was_short_of_shared_memory:
            return "it filled /dev/shm, which holds half of --max-memory: raise that"
        if self.was_refused_a_process():
            return "it reached the container's limit on processes and threads: start fewer"
        return ""

    @staticmethod
    def count(label: str, *names: str) -> int:
        """Reads a counter from the first of these files that exists, for cgroup v2 or v1."""
        for name in names:
            with contextlib.suppress(OSError):
                found = re.search(rf"(?m)^{label}(\d+)$", Path("/sys/fs/cgroup", name).read_text())
                return int(found[1]) if found else 0
        return 0


class PolledContainer(Container):
    """A container whose engine can set no limits, such as a rootless one on cgroup v1."""

    has_too_many_tasks = False

    def has_too_many_processes(self, limit: int) -> bool:
        self.has_too_many_tasks = self.total("status", "Threads") > limit
        return self.has_too_many_tasks

    def was_refused_a_process(self) -> bool:
        return self.has_too_many_tasks

    def exceed_memory(self, memory: int) -> bool:
        self.sample_shared_memory()
        limit = memory // 1024
        return self.total("status", "VmRSS") > limit and self.total("smaps_rollup", "Pss") > limit

    @staticmethod
    def total(file: str, field: str) -> int:
        """Sums a field of this file in /proc over all processes."""
        total = 0
        for pid in filter(str.isdigit, os.listdir("/proc")):
            with contextlib.suppress(OSError):
                text = Path("/proc", pid, file).read_text(errors="replace")
                total += sum(map(int, re.findall(rf"(?m)^{field}:\s*(\d+)", text)))
        return total


def reap_orphans(child: subprocess.Popen[bytes]) -> None:
    """Reaps orphans that have ended, which would otherwise count as running processes."""
    with contextlib.suppress(ChildProcessError):
        while sys.platform == "linux":
            ended = os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
            if not ended or ended.si_pid == child.pid:
                return
            os.waitpid(ended.si_pid, 0)


def is_overdue(command: dict[str, Any]) -> bool:
    """Whether the time that the command last allowed itself is up."""
    with contextlib.suppress(OSError, ValueError):
        path = Path(command["scratch"], command["time_limit_file"])
        return path.is_file() and float(path.read_bytes()) < time.time() - path.stat().st_mtime
    return False


def watch(
    child: subprocess.Popen[bytes],
    output: Output,
    command: dict[str, Any],
    processes: Descendants | Container,
) -> str | None:
    """Waits on the process, not its pipe, which an orphan may hold. Returns why to stop it."""
    started = checked = time.monotonic()
    # A command that talks with the runner reads our input itself.
    runner = [] if command["talks"] else [0]
    while child.poll() is None:
        if output.is_open:
            ready = select.select([*runner, output.descriptor], [], [], POLL_SECONDS)[0]
        else:
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(POLL_SECONDS)
            ready = select.select(runner, [], [], 0)[0]
        if 0 in ready:
            return "runner"
        if ready:
            output.read()
        now = time.monotonic()
        if now - started > command["seconds"] and child.poll() is None:
            return "time"
        if now - checked > (TALKING_POLL_SECONDS if command["talks"] else MEMORY_POLL_SECONDS):
            checked = now
            reap_orphans(child)
            if command["time_limit_file"] and is_overdue(command):
                return "time"
            # With no memory limit, it is a command of our own.
            if command["memory"] and (broken := processes.broken_limit(command)):
                # Breaking any other limit is reported as a fault.
                return "memory" if broken == "memory" else None
    return "memory" if command["memory"] and processes.exceed_memory(command["memory"]) else None


def collect(scratch: Path, names: list[str]) -> dict[str, str]:
    collected = {}
    for name in names:
        with contextlib.suppress(OSError):
            # Opening a pipe that the command left in its place would never return.
            if (scratch / name).is_file():
                with (scratch / name).open("rb") as file:
                    collected[name] = file.read(MAX_COLLECTED_BYTES).decode(errors="replace")
    return collected


def supervise(command: dict[str, Any], processes: Descendants | Container) -> dict[str, Any] | None:
    scratch, started = Path(command["scratch"]), time.monotonic()
    talks = command["talks"]
    try:
        child = subprocess.Popen(
            command["argv"],
            env=command["env"],
            cwd=scratch / "work",
            stdin=None if talks else subprocess.DEVNULL,
            stdout=None if talks else subprocess.PIPE,
            stderr=subprocess.PIPE if talks else subprocess.STDOUT,
            start_new_session=True,
            preexec_fn=lambda: processes.enter(command),
        )
    except OSError as error:
        return {"fault": f"cannot start {command['argv'][0]}: {error.strerror}"}
    pipe = child.stdout or child.stderr
    assert pipe
    output = Output(pipe.fileno())
    try:
        stopped_by = watch(child, output, command, processes)
    finally:
        seconds = time.monotonic() - started
        with contextlib.suppress(OSError):
            os.killpg(child.pid, signal.SIGKILL)
        child.kill()
        child.wait()
        processes.kill()
    if stopped_by == "runner":
        return None
    output.drain()
    pipe.close()
    return {
        "status": child.returncode,
        "seconds": round(seconds, 3),
        "stopped_by": stopped_by,
        "output": output.text(),
        "truncated": output.dropped > 0,
        "collected": collect(scratch, command["collect"]),
        "free": shutil.disk_usage(scratch.parent).free,
        "fault": processes.fault(child.returncode),
    }


def add_cached_file(source: str, target: Path, is_read_only: bool) -> None:
    """Copies or links a file. A failure is ignored, since the command can make the file itself."""
    with contextlib.suppress(OSError):
        is_large = os.path.getsize(source) > MAX_COPIED_BYTES
        target.parent.mkdir(parents=True, exist_ok=True)
        # Through a link, the command could edit what other commands get.
        if is_large and is_read_only:
            target.symlink_to(source)
        else:
            shutil.copyfile(source, target)


def serve(command: dict[str, Any], processes: Descendants | Container) -> dict[str, Any] | None:
    scratch = Path(command["scratch"])
    with contextlib.ExitStack() as afterwards:
        try:
            scratch.mkdir(mode=0o700)
            afterwards.callback(shutil.rmtree, scratch, ignore_errors=True)
            for name in ("home", "tmp", "work"):
                (scratch / name).mkdir()
            for name, data in command["files"].items():
                (scratch / name).parent.mkdir(parents=True, exist_ok=True)
                (scratch / name).write_bytes(data.encode("latin-1"))
            for name, path in command["cached_files"].items():
                add_cached_file(path, scratch / name, is_read_only=isinstance(processes, Container))
        except OSError as error:
            return {"fault": f"cannot write to {scratch.parent}: {error.strerror}"}
        if command["argv"]:
            return supervise(command, processes)
        print(json.dumps({"fault": ""}), flush=True)
        sys.stdin.read()
        return None


def answer(request: dict[str, Any], is_in_container: bool) -> None:
    container = Container if request["has_cgroup"] else PolledContainer
    report = serve(request, container() if is_in_container else Descendants())
    if report:
        # The runner may have gone while a command talked with it.
        with contextlib.suppress(BrokenPipeError), open(1, "w", closefd=False) as runner:
            print(json.dumps(report), file=runner)


def main() -> None:
    for stop in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(stop, lambda number, _: sys.exit(128 + number))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    is_in_container = "container" in sys.argv
    # A runner that died as the container started may have left our input open.
    if is_in_container and not select.select([0], [], [], 60)[0]:
        return
    while (line := sys.stdin.readline()).endswith("\n"):
        request = json.loads(line)
        answer(request, is_in_container)
        # A container is for one command, and one that talks may leave some of its input unread.
        if is_in_container or request["talks"]:
            return


if __name__ == "__main__":
    main()

"""Starts a script once for each rank, with the variables and the store that torchrun gives.

Usage: python ranks.py COUNT SCRIPT [ARGUMENTS...]. Unlike torchrun, it ends as the first rank to
fail did, and prints the ranks' output in order, so that two runs can be compared.
"""

from __future__ import annotations

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from functools import partial

# Once one rank has failed, the others may wait for it for ever.
GRACE_SECONDS = 3
ADDRESS = "127.0.0.1"
# Some scripts name torchrun's default port themselves.
USUAL_PORT = 29500


def listen() -> socket.socket:
    try:
        return socket.create_server((ADDRESS, USUAL_PORT))
    except OSError:
        return socket.create_server((ADDRESS, 0))


def start_store(listener: socket.socket) -> int:
    """Its process is no part of the script, so the probe does not watch it and its log is dropped.

    The ranks can connect to the socket at once, while that process is still importing torch.
    """
    listener.set_inheritable(True)
    return os.posix_spawn(
        sys.executable,
        [sys.executable, __file__, "--store", str(listener.fileno())],
        {**os.environ, "REPROMATRIX_PROBE_FILE": ""},
        file_actions=[(os.POSIX_SPAWN_OPEN, out, os.devnull, os.O_WRONLY, 0) for out in (1, 2)],
    )


def serve_store(listener: socket.socket) -> None:
    from torch.distributed import TCPStore

    serve = partial(TCPStore, ADDRESS, listener.getsockname()[1], is_master=True)
    try:
        _store = serve(master_listen_fd=listener.fileno())
    except NotImplementedError:
        # From torch 2.4 to 2.7, only the older server can take a socket over.
        _store = serve(master_listen_fd=listener.fileno(), use_libuv=False)
    except TypeError:
        # In torch 2.0, none can.
        listener.close()
        _store = serve()
    signal.pause()


def variables(rank: int, count: int, port: int) -> dict[str, str]:
    return {
        **({"OMP_NUM_THREADS": "1"} if count > 1 else {}),
        "TORCH_NCCL_ASYNC_ERROR_HANDLING": "1",
        # A container with no network cannot look its own name up.
        "GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0",
        **os.environ,
        **dict.fromkeys(["RANK", "LOCAL_RANK", "ROLE_RANK"], str(rank)),
        **dict.fromkeys(["WORLD_SIZE", "LOCAL_WORLD_SIZE", "ROLE_WORLD_SIZE"], str(count)),
        "GROUP_RANK": "0",
        "GROUP_WORLD_SIZE": "1",
        "ROLE_NAME": "default",
        "MASTER_ADDR": ADDRESS,
        "MASTER_PORT": str(port),
        "TORCHELASTIC_USE_AGENT_STORE": "True",
        "TORCHELASTIC_RUN_ID": "none",
        "TORCHELASTIC_RESTART_COUNT": "0",
        "TORCHELASTIC_MAX_RESTARTS": "0",
        "TORCHELASTIC_ERROR_FILE": os.path.join(tempfile.gettempdir(), f"error-{rank}.json"),
    }


def first_failure(ranks: list[subprocess.Popen[bytes]]) -> int:
    status, deadline = 0, float("inf")
    while time.monotonic() < deadline:
        statuses = [rank.poll() for rank in ranks]
        if not status and any(statuses):
            status, deadline = next(filter(None, statuses)), time.monotonic() + GRACE_SECONDS
        if None not in statuses:
            break
        time.sleep(0.02)
    for rank in ranks:
        rank.kill()
    return status


def main() -> None:
    count, command = int(sys.argv[1]), [sys.executable, *sys.argv[2:]]
    with listen() as listener:
        port, store = listener.getsockname()[1], start_store(listener)
    # The first rank prints at once, so that a hang leaves something to read.
    outputs = [tempfile.TemporaryFile() for _ in range(count - 1)]  # noqa: SIM115
    ranks = [
        subprocess.Popen(command, env=variables(rank, count, port), stdout=output)
        for rank, output in enumerate([None, *outputs])
    ]
    status = first_failure(ranks)
    # It is not waited for, or the probe would count it as a rank that failed.
    os.kill(store, signal.SIGKILL)
    for output in outputs:
        output.seek(0)
        shutil.copyfileobj(output, sys.stdout.buffer)
    if status < 0:
        os.kill(os.getpid(), -status)
    sys.exit(status)


if __name__ == "__main__":
    if sys.argv[1] == "--store":
        serve_store(socket.socket(fileno=int(sys.argv[2])))
    else:
        main()

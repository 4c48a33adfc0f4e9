"""Starts a script once for each rank, with the variables that torchrun would set.

Usage: python ranks.py COUNT SCRIPT [ARGUMENTS...]. Unlike torchrun, it ends as the first rank to
fail did, and prints the ranks' output in order, so that two runs can be compared.
"""

from __future__ import annotations

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time

# Once one rank has failed, the others may wait for it for ever.
GRACE_SECONDS = 3


def shared_variables(count: int) -> dict[str, str]:
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    return {
        "OMP_NUM_THREADS": "1",
        # A container with no network cannot look its own name up.
        "GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0",
        **os.environ,
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": str(port),
        "WORLD_SIZE": str(count),
        "LOCAL_WORLD_SIZE": str(count),
        "GROUP_RANK": "0",
        "TORCHELASTIC_RUN_ID": "none",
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
    variables = shared_variables(count)
    # The first rank prints at once, so that a hang leaves something to read.
    outputs = [tempfile.TemporaryFile() for _ in range(count - 1)]  # noqa: SIM115
    ranks = [
        subprocess.Popen(command, env=dict(variables, RANK=str(n), LOCAL_RANK=str(n)), stdout=out)
        for n, out in enumerate([None, *outputs])
    ]
    status = first_failure(ranks)
    for output in outputs:
        output.seek(0)
        shutil.copyfileobj(output, sys.stdout.buffer)
    if status < 0:
        os.kill(os.getpid(), -status)
    sys.exit(status)


if __name__ == "__main__":
    main()

"""What every backend promises. tests/hazards runs on each of them too."""

import os
import signal
import threading
from dataclasses import replace

import pytest

from repromatrix.backends.local import LocalBackend
from repromatrix.backends.protocol import Access
from repromatrix.model.errors import Cancelled
from support.engine import connected, python_command
from support.workspace import is_dead, wait_until

SLEEP = "import time; print('started', flush=True); time.sleep(600)"


def run(backend, code, **options):
    return backend.run(python_command(backend, code, **options))


def test_files_go_in_and_come_out_and_the_output_is_interleaved(backend):
    code = """
import os, sys
os.write(1, b"one "); os.write(2, b"two "); os.write(1, sys.stdin.read().encode() + b"three")
open("out", "w").write(repr(open("in/put", "rb").read()))
sys.exit(3)"""
    done = run(backend, code, files={"work/in/put": b"\xff\0"}, collect=["work/out", "work/none"])
    assert (done.ending.exit_code, done.output, done.fault) == (3, "one two three", "")
    assert done.collected == {"work/out": repr(b"\xff\0")}


def test_the_command_gets_exactly_its_variables(backend):
    command = python_command(backend, "", env={"ONLY": "a b $HOME"})
    assert backend.run(replace(command, argv=["/usr/bin/env"])).output == "ONLY=a b $HOME\n"


@pytest.mark.parametrize(
    ("code", "limits", "ending"),
    [
        ("raise SystemExit(137)", {}, (137, None, None)),
        ("import os; os.kill(os.getpid(), 11)", {}, (None, "SIGSEGV", None)),
        ("import os; os.kill(os.getpid(), 9)", {"memory": 10**9}, (None, "SIGKILL", None)),
        (SLEEP, {"seconds": 0.5}, (None, None, "time")),
        (f"hog = b'x' * 400_000_000\n{SLEEP}", {"memory": 100_000_000}, (None, None, "memory")),
    ],
    ids=["exit 137", "crash", "kill", "timeout", "memory"],
)
def test_endings_are_told_apart(backend, code, limits, ending):
    done = run(backend, code, **limits)
    assert (done.ending.exit_code, done.ending.signal, done.ending.stopped_by) == ending
    assert not done.fault


def test_a_program_that_is_not_there_is_a_fault(backend):
    done = backend.run(replace(python_command(backend, ""), argv=["/no/such/program"]))
    assert (done.succeeded, done.fault) == (
        False,
        "cannot start /no/such/program: No such file or directory",
    )


def test_the_scratch_folder_is_gone_afterwards(backend):
    first = python_command(backend, "open('mark', 'w')")
    assert backend.run(first).succeeded
    assert run(backend, f"import os; print(os.path.exists('{first.scratch}'))").output == "False\n"


def test_a_pipe_in_place_of_a_collected_file_blocks_nothing(backend):
    assert run(backend, "import os; os.mkfifo('out')", collect=["work/out"]).collected == {}


def test_storage_links_measures_and_removes(backend):
    storage = backend.storage
    folder = storage.root / "contract"
    code = f"import os; os.makedirs('{folder}/a'); open('{folder}/a/f', 'wb').write(b'x' * 10**6)"
    assert run(backend, code, access=Access.WRITE_STORAGE).succeeded
    storage.link_tree(folder / "a", folder / "b")
    assert 10**6 <= storage.size(folder / "b") <= storage.size(folder) < 1.5 * 10**6
    storage.remove(folder)
    assert storage.size(folder) == 0 < storage.free()


def test_cancelling_ends_running_and_later_commands(backend, tmp_path):
    def check(own):
        threading.Timer(1.5, own.cancel).start()
        for _ in range(2):
            with pytest.raises(Cancelled):
                run(own, SLEEP)

    if backend.is_confined:
        with connected(tmp_path) as docker:
            check(docker.plain)
    else:
        check(LocalBackend(tmp_path))


def test_a_local_supervisor_serves_again_unless_it_died_or_stopped_a_command(tmp_path):
    def supervisor_of(code="", **options):
        return int(
            run(backend, f"import os; print(os.getppid(), flush=True){code}", **options).output
        )

    backend = LocalBackend(tmp_path)
    first = supervisor_of()
    assert supervisor_of("; import time; time.sleep(600)", seconds=2) == first
    second = supervisor_of()
    os.kill(second, signal.SIGKILL)
    wait_until(lambda: is_dead(second))
    third = supervisor_of()
    assert len({first, second, third}) == 3
    backend = None
    wait_until(lambda: is_dead(third))

"""What a script in a container can and cannot do."""

import pytest

from repromatrix.backends.protocol import Access
from support.engine import python_command
from support.workspace import SYMPTOM


@pytest.fixture
def run(engine):
    return lambda code, **options: engine.plain.run(python_command(engine.plain, code, **options))


def test_it_is_nobody_with_no_capabilities_and_cannot_gain_any(run):
    lines = run("print(open('/proc/self/status').read())").output.splitlines()
    status = {key: value.split() for key, _, value in (line.partition(":") for line in lines)}
    assert set(status["Uid"] + status["Gid"]) == {"65534"}
    assert status["CapEff"] == status["CapBnd"] == ["0000000000000000"]
    assert status["NoNewPrivs"] == ["1"]


def test_only_its_temporary_folders_are_writable(run, engine):
    folders = ["/", "/usr", "/var/tmp", str(engine.volume.root), "/tmp", "/dev/shm"]
    code = f"import os; print([f for f in {folders} if not os.statvfs(f).f_flag & os.ST_RDONLY])"
    assert run(code).output == "['/tmp', '/dev/shm']\n"


def test_it_sees_no_file_process_or_variable_of_the_host(run, engine, tmp_path):
    assert engine.volume.metadata
    downloads = engine.volume.downloads.parent
    code = f"""
import os
print(os.path.exists({str(tmp_path)!r}), os.access({str(downloads)!r}, os.X_OK))
print(sum(name.isdigit() for name in os.listdir("/proc")), os.access("/proc/1/environ", os.R_OK))"""
    assert run(code).output == "False False\n2 False\n"


def test_it_has_the_network_only_if_given_it(run, index):
    code = f"import urllib.request; urllib.request.urlopen('{index.url}/pypi/numpy/')"
    assert "Connection refused" in run(code).output
    assert index.requests == []
    assert run(code, access=Access.NETWORK).succeeded


def test_too_many_processes_is_a_fault_and_no_finding(run, engine):
    # Only just too many, so that a limit that fails cannot use up the machine's process ids.
    threads = engine.settings.processes(engine.engine.info["NCPU"]) + 10
    code = f"""
import threading, time
threading.stack_size(65536)
for _ in range({threads}): threading.Thread(target=time.sleep, args=[60], daemon=True).start()
time.sleep(30)"""
    assert "limit on processes" in run(code, memory=10**9).fault


def test_a_crash_from_full_shared_memory_is_a_fault_and_no_finding(run):
    code = """
import mmap, tempfile, time
file = tempfile.TemporaryFile(dir="/dev/shm")
file.truncate(150_000_000)
shared = mmap.mmap(file.fileno(), 0)
shared[:90_000_000:4096] = bytes(21_973)
time.sleep(0.5)
shared[::4096] = bytes(36_622)"""
    done = run(code, memory=200_000_000)
    assert (done.ending.signal, "filled /dev/shm" in done.fault) == ("SIGBUS", True)


def test_its_own_name_resolves(run):
    code = "import socket; print(socket.gethostbyname(socket.gethostname()))"
    assert run(code).output == "127.0.0.1\n"


def test_a_full_temporary_folder_is_a_fault_of_that_attempt(run):
    code = "file = open('big', 'wb', 0)\nwhile True: file.write(b'x' * 10**6)"
    done = run(code, memory=200_000_000)
    assert ("No space left" in done.output, done.ending.stopped_by) == (True, None)
    assert "filled its temporary folder" in done.fault


def test_a_script_that_signals_every_process_still_meets_its_time_limit(run):
    code = "import os, signal, time; os.kill(1, signal.SIGSTOP); os.kill(1, 9); time.sleep(600)"
    assert run(code, seconds=1).ending.stopped_by == "time"


def test_a_case_opts_in_to_the_network_and_the_run_says_so(project, index):
    body = f"import urllib.request; urllib.request.urlopen('{index.url}/pypi/numpy/')"
    project.case("fetch", body)
    assert "needs a download" in project.run(status=1).results("fetch")[0]["reason"]
    project.case("fetch", body, f"{SYMPTOM}\nnetwork = true")
    output = project.run()
    assert output.outcomes("fetch") == ["passes"]
    assert "fetch asks for the network" in output.err

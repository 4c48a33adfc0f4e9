"""What a user would write without repromatrix: one uv environment for each release, and `nox -j`.

Each attempt is a session, so that the cores stay busy to the end. It gets a fresh process and
fresh compile caches, and Python keeps the bytecode that it writes. against_nox.py runs this.
"""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import nox

RELEASES = os.environ["RELEASES"].split(",")
CASES = sorted(path.stem for path in Path("cases").glob("*.py"))


@nox.session(venv_backend="none", allow_parallel=True)
@nox.parametrize("torch", RELEASES, ids=RELEASES)
def install(session, torch):
    folder = f"environments/{torch}"
    session.run("uv", "venv", "--quiet", "--python", os.environ["PYTHON"], folder)
    packages = (f"torch=={torch}", "numpy", "setuptools")
    session.run("uv", "pip", "install", "--quiet", "--python", folder, *packages)


@nox.session(venv_backend="none", allow_parallel=True)
@nox.parametrize("case", CASES)
@nox.parametrize("torch", RELEASES)
def attempt(session, torch, case):
    with tempfile.TemporaryDirectory() as scratch:
        fresh = {"HOME": scratch, "TMPDIR": scratch, "TORCHINDUCTOR_COMPILE_THREADS": "1"}
        started = time.perf_counter()
        done = subprocess.run(
            [f"environments/{torch}/bin/python", f"cases/{case}.py"],
            env=os.environ | fresh | {"CUDA_VISIBLE_DEVICES": ""},
            capture_output=True,
            text=True,
        )
    seconds = time.perf_counter() - started
    result = {"status": done.returncode, "log": done.stderr, "seconds": seconds}
    Path(f"{case}-{torch}.json").write_text(json.dumps(result))

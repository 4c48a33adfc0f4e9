"""Runs `repromatrix` in a fork of a process that has already imported it.

The imports take longer than most of the commands that the tests run, and there are hundreds.
"""

import multiprocessing.forkserver
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

from repromatrix.cli.app import main

_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(["support.preloaded"])
_STREAMS = {"stdin": "r", "stdout": "w", "stderr": "w"}


def run(arguments, cwd, env, input, timeout):
    """As `subprocess.run` would, with the output captured as text."""
    # The server starts with Python's own path, and not with the one that pytest has extended.
    with patch.dict(os.environ, PYTHONPATH=str(Path(__file__).parents[1])):
        multiprocessing.forkserver.ensure_running()
    with tempfile.TemporaryDirectory() as name:
        streams = Path(name)
        (streams / "stdin").write_text(input)
        process = _PROCESSES.Process(target=_become_command, args=[arguments, cwd, env, streams])
        process.start()
        try:
            process.join(timeout)
        finally:
            process.kill()
        out, err = (streams / "stdout").read_text(), (streams / "stderr").read_text()
        return subprocess.CompletedProcess(arguments, process.exitcode, out, err)


def _become_command(arguments, cwd, env, streams):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    for descriptor, (name, mode) in enumerate(_STREAMS.items()):
        with (streams / name).open(mode) as file:
            os.dup2(file.fileno(), descriptor)
        setattr(sys, name, os.fdopen(descriptor, mode, encoding="utf-8"))
    sys.argv = ["repromatrix", *arguments]
    main()

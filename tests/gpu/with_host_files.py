"""repromatrix, with folders of this machine mounted read-only in each container.

A GPU host with no network can pull no image that has torch, so its own files stand in for one.
The first argument lists the folders.
"""

import os
import sys

from docker.types import Mount

from repromatrix.backends.docker import backend
from repromatrix.cli.app import main

MOUNTS = [Mount(path, path, "bind", read_only=True) for path in sys.argv.pop(1).split(os.pathsep)]
confine = backend.confine
backend.confine = lambda engine, command, mounts, *rest: confine(
    engine, command, [*mounts, *MOUNTS], *rest
)
main()

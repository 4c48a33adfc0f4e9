"""A stand-in for torch, for testing the machinery. It says nothing about the real one."""

import os
import shutil

from torch import cuda as cuda
from torch import version

__version__ = version.__version__
release = tuple(int(part) for part in __version__.split(".")[:2])
backends_used = []


class BackendCompilerFailed(RuntimeError):
    pass


def ones(size, device="cpu"):
    return size


def compile(function, backend="inductor", fullgraph=False):
    def compiled(*args):
        from torch._dynamo import output_graph

        next(output_graph._compile_id_counter)
        if backend == "inductor" and not shutil.which(os.environ.get("CXX", "sh")):
            raise BackendCompilerFailed("backend='inductor' raised:\nOSError: it did not build")
        backends_used.append(backend)
        return function(*args)

    return compiled

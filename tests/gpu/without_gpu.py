"""Checks as much of each CUDA case as a CPU can. None of it is a result for the case's bug.

Run it with a Python that has torch and Triton:  python tests/gpu/without_gpu.py

Each case must import torch and exit with 77. Then, on CPU tensors and with nothing compiled by
torch, its kernels must compile for an H100, and its assertion must hold in Triton's interpreter.
"""

import os
import re
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

CASES = Path(__file__).resolve().parents[2] / "cases"


def run_on_cpu(case):
    import torch.utils._triton
    import triton

    torch.utils._triton.has_triton = lambda: True
    torch.compile = lambda function=None, **_: function or (lambda decorated: decorated)
    # Choosing among configurations would time them on a GPU.
    autotune = triton.autotune
    triton.autotune = lambda configs, **options: autotune(configs[:1], **options)
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, case.name)
        copy.write_text(case.read_text().replace('device="cuda")', 'device="cpu")'))
        runpy.run_path(str(copy))


def compile_kernels(case):
    import torch
    import triton
    from triton.backends.compiler import GPUTarget
    from triton.runtime.jit import mangle_type

    def compile_in_place_of_launch(kernel, *arguments, **options):
        values = dict(zip(kernel.arg_names, arguments, strict=False))
        constants = {name: options[name] for name in kernel.arg_names if name not in values}
        signature = {name: mangle_type(value) for name, value in values.items()}
        signature |= dict.fromkeys(constants, "constexpr")
        source = triton.compiler.ASTSource(kernel, signature, constants)
        cubin = triton.compile(source, target=GPUTarget("cuda", 90, 32)).asm["cubin"]
        print(f"{kernel.__name__} compiles to {len(cubin)} bytes")

    triton.JITFunction.run = compile_in_place_of_launch
    # No kernel has run, so there are no values to compare.
    torch.testing.assert_close = lambda *_: None
    run_on_cpu(case)


def check(case):
    source, this = case.read_text(), [sys.executable, __file__]
    steps = {"as it is": ([sys.executable, case], {}, 77)}
    if "@triton.jit" in source:
        steps["compiled"] = ([*this, "compile_kernels", case], {}, 0)
    # The interpreter cannot run assembly.
    if "inline_asm" not in source:
        steps["on the CPU"] = ([*this, "run_on_cpu", case], {"TRITON_INTERPRET": "1"}, 0)
    for name, (command, variables, expected) in steps.items():
        env = os.environ | variables | {"CUDA_VISIBLE_DEVICES": ""}
        is_good = subprocess.run(command, env=env).returncode == expected
        print(f"{'ok' if is_good else 'FAILED'}: {case.stem}, {name}", flush=True)
        yield is_good


if __name__ == "__main__":
    if sys.argv[1:]:
        globals()[sys.argv[1]](Path(sys.argv[2]))
    else:
        needs_gpu = re.compile(r'^# device = "cuda"', re.MULTILINE)
        cases = [path for path in sorted(CASES.rglob("*.py")) if needs_gpu.search(path.read_text())]
        outcomes = [is_good for case in cases for is_good in check(case)]
        sys.exit(0 if outcomes and all(outcomes) else 1)

# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "An autotuned Triton kernel fails to compile with mode='reduce-overhead'"
# issue = "https://github.com/pytorch/pytorch/issues/126864"
# reported = "2.4.0.dev20240508"
# device = "cuda"
# timeout = 300
# tags = ["inductor", "triton"]
# symptom = { exception = "AssertionError", message = "cannot extract sympy expressions" }
# ///
import sys

import torch
from torch.utils._triton import has_triton

if not has_triton():
    print("needs a GPU that Triton supports")
    sys.exit(77)

import triton
import triton.language as tl


@triton.autotune(
    configs=[triton.Config({"BLOCK": size}, num_warps=4) for size in (64, 256)],
    key=[],
)
@triton.jit
def sum_kernel(left, right, total, length, BLOCK: tl.constexpr):
    lanes = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = lanes < length
    value = tl.load(left + lanes, mask=inside) + tl.load(right + lanes, mask=inside)
    tl.store(total + lanes, value, mask=inside)


@torch.compile(fullgraph=True, mode="reduce-overhead")
def vector_sum(left, right):
    total = torch.zeros_like(left)
    length = total.numel()
    sum_kernel[lambda meta: (triton.cdiv(length, meta["BLOCK"]),)](left, right, total, length)
    return total


left, right = torch.rand(1000, device="cuda"), torch.rand(1000, device="cuda")
torch.testing.assert_close(vector_sum(left, right), left + right)

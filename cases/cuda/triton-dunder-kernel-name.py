# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "A Triton kernel whose name starts with two underscores is not found"
# issue = "https://github.com/pytorch/pytorch/issues/170398"
# reported = "2.9.1"
# device = "cuda"
# timeout = 300
# tags = ["inductor", "triton"]
# symptom = { exception = "NameError", message = "_Runner__negate_kernel" }
# ///
import sys

import torch
from torch.utils._triton import has_triton

if not has_triton():
    print("needs a GPU that Triton supports")
    sys.exit(77)

import triton
import triton.language as tl


@triton.jit
def __negate_kernel(source, target, BLOCK: tl.constexpr):
    lanes = tl.arange(0, BLOCK)
    tl.store(target + lanes, -tl.load(source + lanes))


def negate(source):
    target = torch.empty_like(source)
    __negate_kernel[(1,)](source, target, BLOCK=64)
    return target


torch.manual_seed(0)
values = torch.rand(64, device="cuda")
torch.testing.assert_close(torch.compile(negate, fullgraph=True)(values), -values)

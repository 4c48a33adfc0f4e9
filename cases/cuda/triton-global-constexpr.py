# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "A Triton kernel that reads a global tl.constexpr fails to compile"
# issue = "https://github.com/pytorch/pytorch/issues/138509"
# reported = "2.6.0.dev20241021"
# device = "cuda"
# timeout = 300
# tags = ["inductor", "triton"]
# symptom = { message = "name 'constexpr' is not defined" }
# ///
import sys

import torch
from torch.utils._triton import has_triton

if not has_triton():
    print("needs a GPU that Triton supports")
    sys.exit(77)

import triton
import triton.language as tl

CEILING = tl.constexpr(0.5)


@triton.jit
def cap_kernel(source, target, BLOCK: tl.constexpr):
    lanes = tl.arange(0, BLOCK)
    tl.store(target + lanes, tl.minimum(tl.load(source + lanes), CEILING))


def cap(source):
    target = torch.empty_like(source)
    cap_kernel[(1,)](source, target, BLOCK=64)
    return target


torch.manual_seed(0)
values = torch.rand(64, device="cuda")
torch.testing.assert_close(torch.compile(cap, fullgraph=True)(values), values.clamp(max=0.5))

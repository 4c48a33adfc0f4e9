# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "A backslash escape in a Triton kernel's source breaks the generated module"
# issue = "https://github.com/pytorch/pytorch/issues/183420"
# device = "cuda"
# timeout = 300
# tags = ["inductor", "triton"]
# symptom = { pattern = 'unterminated string literal|EOL while scanning string literal' }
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
def quadruple_kernel(source, target, BLOCK: tl.constexpr):
    lanes = tl.arange(0, BLOCK)
    result = tl.inline_asm_elementwise(
        "add.s32 $0, $1, $1;\n add.s32 $0, $0, $0;",
        "=r,r",
        [tl.load(source + lanes)],
        dtype=tl.int32,
        is_pure=True,
        pack=1,
    )
    tl.store(target + lanes, result)


@torch.compile(fullgraph=True)
def quadruple(source):
    target = torch.empty_like(source)
    quadruple_kernel[(1,)](source, target, BLOCK=128)
    return target


values = torch.arange(128, dtype=torch.int32, device="cuda")
torch.testing.assert_close(quadruple(values), 4 * values)

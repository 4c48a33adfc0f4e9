# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "The kernel generated for cummin over one element uses an undefined index"
# issue = "https://github.com/pytorch/pytorch/issues/151738"
# device = "cuda"
# timeout = 300
# tags = ["inductor", "triton"]
# symptom = { message = "rindex is not defined" }
# ///
import sys

import torch
from torch.utils._triton import has_triton

if not has_triton():
    print("needs a GPU that Triton supports")
    sys.exit(77)


def lowest_so_far(real, imaginary):
    magnitude = torch.complex(real, imaginary).prod(dim=-1).unsqueeze(0).abs()
    return magnitude.cummin(dim=0).indices


torch.manual_seed(0)
parts = torch.rand(5, device="cuda"), torch.rand(5, device="cuda")
with torch.no_grad():
    torch.testing.assert_close(torch.compile(lowest_so_far)(*parts), lowest_so_far(*parts))

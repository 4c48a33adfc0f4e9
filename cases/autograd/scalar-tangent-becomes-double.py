# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "A Python float times a 0-d float32 dual tensor gives a float64 tangent"
# issue = "https://github.com/pytorch/pytorch/issues/160513"
# device = "cpu"
# tags = ["autograd", "wrong-result"]
# symptom = { exception = "AssertionError", message = "the tangent was promoted" }
# ///
import torch
from torch.autograd import forward_ad

with forward_ad.dual_level():
    point = forward_ad.make_dual(torch.tensor([2.0, 3.0]), torch.ones(2))
    value, tangent = forward_ad.unpack_dual(0.25 * point[1])

assert value.dtype == torch.float32
assert tangent.dtype == torch.float32, f"the tangent was promoted to {tangent.dtype}"
assert (value.item(), tangent.item()) == (0.75, 0.25)

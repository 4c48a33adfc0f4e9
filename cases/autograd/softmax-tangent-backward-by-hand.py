# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "Write softmax out with exp and sum"
# issue = "https://github.com/pytorch/pytorch/issues/162350"
# workaround-for = "softmax-tangent-backward"
# device = "cpu"
# tags = ["autograd"]
# ///
import torch
from torch.autograd import forward_ad

torch.manual_seed(0)
logits, direction = torch.randn(2, 4, requires_grad=True), torch.randn(2, 4)
with forward_ad.dual_level():
    dual = forward_ad.make_dual(logits, direction)
    weights = (dual - dual.amax(1, keepdim=True)).exp()
    tangent = forward_ad.unpack_dual(weights / weights.sum(1, keepdim=True)).tangent
    got = torch.autograd.grad(tangent.square().sum(), logits)[0]

probs = logits.softmax(1)
exact = probs * (direction - (probs * direction).sum(1, keepdim=True))
torch.testing.assert_close(got, torch.autograd.grad(exact.square().sum(), logits)[0])

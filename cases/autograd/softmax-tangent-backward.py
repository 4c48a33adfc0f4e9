# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "Backward through the forward-mode tangent of softmax hits an in-place error"
# issue = "https://github.com/pytorch/pytorch/issues/162350"
# device = "cpu"
# tags = ["autograd"]
# symptom = { exception = "RuntimeError", pattern = 'inplace operation.*output 0 of Exp' }
# ///
import torch
from torch.autograd import forward_ad


def tangent_penalty_grad(softmax, logits, direction):
    with forward_ad.dual_level():
        probs = softmax(forward_ad.make_dual(logits, direction))
        penalty = forward_ad.unpack_dual(probs).tangent.square().sum()
        return torch.autograd.grad(penalty, logits)[0]


torch.manual_seed(0)
logits, direction = torch.randn(2, 4, requires_grad=True), torch.randn(2, 4)
want = tangent_penalty_grad(lambda x: x.exp() / x.exp().sum(1, keepdim=True), logits, direction)
got = tangent_penalty_grad(lambda x: x.softmax(1), logits, direction)
torch.testing.assert_close(got, want)

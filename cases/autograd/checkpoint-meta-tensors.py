# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "Non-reentrant checkpoint fails on meta tensors"
# issue = "https://github.com/pytorch/pytorch/issues/133550"
# device = "cpu"
# tags = ["autograd"]
# symptom = [
#   { exception = "AttributeError", message = "module 'torch' has no attribute 'meta'" },
#   { exception = "RuntimeError", message = "torch has no module of `meta`" },
# ]
# ///
import torch
from torch.utils.checkpoint import checkpoint

layer = torch.nn.Linear(4, 3, device="meta")
batch = torch.empty(2, 4, device="meta")

out = checkpoint(layer, batch, use_reentrant=False, preserve_rng_state=False)
assert out.is_meta
assert out.shape == (2, 3)
out.sum().backward()
assert layer.weight.grad.shape == (3, 4)

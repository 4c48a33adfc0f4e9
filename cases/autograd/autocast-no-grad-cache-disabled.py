# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "Pass cache_enabled=False to autocast"
# issue = "https://github.com/pytorch/pytorch/issues/65766"
# device = "cpu"
# tags = ["autograd"]
# workaround-for = "autocast-no-grad-cache"
# ///
import torch

torch.manual_seed(0)
layer = torch.nn.Linear(3, 2)
batch = torch.ones(4, 3)
with torch.autocast("cpu", dtype=torch.bfloat16, cache_enabled=False):
    with torch.no_grad():
        layer(batch)
    loss = layer(batch).sum()

loss.backward()
torch.testing.assert_close(layer.weight.grad, torch.full((2, 3), 4.0))

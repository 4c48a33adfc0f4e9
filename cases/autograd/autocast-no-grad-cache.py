# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "After a no_grad call under autocast, a layer's weights get no gradient"
# issue = "https://github.com/pytorch/pytorch/issues/112583"
# device = "cpu"
# tags = ["autograd", "wrong-result"]
# symptom = { exception = "AssertionError", message = "autocast reused a no_grad weight cast" }
# ///
import torch

torch.manual_seed(0)
layer = torch.nn.Linear(3, 2)
batch = torch.ones(4, 3)

with torch.autocast("cpu", dtype=torch.bfloat16):
    with torch.no_grad():
        layer(batch)
    loss = layer(batch).sum()

assert loss.requires_grad, "autocast reused a no_grad weight cast"
loss.backward()
torch.testing.assert_close(layer.weight.grad, torch.full((2, 3), 4.0))

# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "functional_call does not restore the parameters of a layer that is registered twice"
# issue = "https://github.com/pytorch/pytorch/issues/164759"
# device = "cpu"
# tags = ["func", "wrong-result"]
# symptom = { exception = "AssertionError", message = "the substitute stayed in the model" }
# ///
import torch
from torch.func import functional_call

torch.manual_seed(0)
layer = torch.nn.Linear(2, 2, bias=False)
model = torch.nn.Sequential(layer, layer)
original = layer.weight

out = functional_call(model, {"0.weight": 3 * torch.eye(2)}, torch.ones(2))
assert out.tolist() == [9.0, 9.0]
assert layer.weight is original, "the substitute stayed in the model"

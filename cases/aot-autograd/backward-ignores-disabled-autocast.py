# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "The compiled backward runs in bfloat16 where the forward switched autocast off"
# issue = "https://github.com/pytorch/pytorch/issues/179804"
# device = "cpu"
# tags = ["aot-autograd", "wrong-result"]
# symptom = { exception = "AssertionError", message = "the backward was autocast to bfloat16" }
# ///
import torch


def project(features, weight):
    with torch.autocast("cpu", enabled=False):
        return features @ weight


def weight_grad(function):
    # 257 is exact in float32, and bfloat16 rounds it to 256.
    features = torch.full((1, 2), 257.0)
    weight = torch.ones(2, 2, requires_grad=True)
    with torch.autocast("cpu", dtype=torch.bfloat16):
        output = function(features, weight)
    output.sum().backward()
    return weight.grad


got, want = weight_grad(torch.compile(project, backend="aot_eager")), weight_grad(project)
assert torch.equal(got, want), f"the backward was autocast to bfloat16: {got} != {want}"

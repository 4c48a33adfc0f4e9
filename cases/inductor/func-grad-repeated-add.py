# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "Inductor drops one of two additions to a column from torch.func.grad"
# issue = "https://github.com/pytorch/pytorch/issues/136662"
# device = "cpu"
# tags = ["inductor", "wrong-result"]
# symptom = { exception = "AssertionError", message = "one addition is missing from the gradient" }
# ///
import torch


def energy(points):
    terms = torch.zeros_like(points)
    for _ in range(2):
        terms[:, 0] += points[:, 1].abs()
    return terms.sum()


def force(points):
    return torch.func.grad(energy)(points)


points = torch.tensor([[1.0, -2.0, 3.0], [4.0, 5.0, 6.0]])
got, want = torch.compile(force)(points), force(points)
assert torch.equal(got, want), f"one addition is missing from the gradient: {got} != {want}"

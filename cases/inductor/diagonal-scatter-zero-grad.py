# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "Inductor gives an all-zero gradient for the input of diagonal_scatter"
# issue = "https://github.com/pytorch/pytorch/issues/183602"
# reported = "2.11.0"
# device = "cpu"
# tags = ["inductor", "wrong-result"]
# symptom = { exception = "AssertionError", message = "the gradient off the diagonal is lost" }
# ///
import torch


@torch.compile
def total(matrix, diagonal):
    return torch.diagonal_scatter(matrix, diagonal).sum()


matrix = torch.ones(3, 3, requires_grad=True)
total(matrix, torch.zeros(3, requires_grad=True)).backward()
want = 1 - torch.eye(3)
assert torch.equal(matrix.grad, want), f"the gradient off the diagonal is lost: {matrix.grad}"

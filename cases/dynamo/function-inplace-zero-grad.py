# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "An in-place op in an autograd.Function's forward gives a wrong gradient when compiled"
# issue = "https://github.com/pytorch/pytorch/issues/180642"
# reported = "2.11.0"
# device = "cpu"
# tags = ["dynamo", "wrong-result"]
# symptom = { exception = "AssertionError", message = "the in-place add lost the gradient" }
# ///
import torch


class Affine(torch.autograd.Function):
    @staticmethod
    def forward(ctx, values):
        result = values * 3
        result += 1
        return result

    @staticmethod
    def backward(ctx, grad):
        return grad * 3


@torch.compile(backend="eager")
def total(values):
    return Affine.apply(values).sum()


values = torch.ones(2, requires_grad=True)
total(values).backward()
assert values.grad.tolist() == [3, 3], f"the in-place add lost the gradient: {values.grad}"

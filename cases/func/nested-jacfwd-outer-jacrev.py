# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "Take the outer derivative with jacrev"
# issue = "https://github.com/pytorch/pytorch/issues/197867"
# device = "cpu"
# tags = ["func"]
# workaround-for = "nested-jacfwd-custom-function"
# ///
import torch
from torch.func import jacfwd, jacrev


class Cube(torch.autograd.Function):
    generate_vmap_rule = True

    @staticmethod
    def forward(base):
        return base**3

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.save_for_forward(inputs[0])
        ctx.save_for_backward(inputs[0])

    @staticmethod
    def jvp(ctx, tangent):
        return 3 * ctx.saved_tensors[0] ** 2 * tangent

    @staticmethod
    def backward(ctx, grad):
        return 3 * ctx.saved_tensors[0] ** 2 * grad


point = torch.tensor([2.5], dtype=torch.float64)
assert jacrev(jacfwd(Cube.apply))(point).item() == 15

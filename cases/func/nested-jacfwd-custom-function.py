# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "Nested jacfwd gives a zero second derivative through a custom autograd.Function"
# issue = "https://github.com/pytorch/pytorch/issues/197867"
# device = "cpu"
# tags = ["func", "wrong-result"]
# symptom = { exception = "AssertionError", message = "the custom jvp was not differentiated" }
# ///
import torch
from torch.func import jacfwd


class Cube(torch.autograd.Function):
    generate_vmap_rule = True

    @staticmethod
    def forward(base):
        return base**3

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.save_for_forward(inputs[0])

    @staticmethod
    def jvp(ctx, tangent):
        return 3 * ctx.saved_tensors[0] ** 2 * tangent


point = torch.tensor([2.5], dtype=torch.float64)
assert jacfwd(Cube.apply)(point).item() == 18.75
curvature = jacfwd(jacfwd(Cube.apply))(point).item()
assert curvature != 0, "the custom jvp was not differentiated"
assert curvature == 15

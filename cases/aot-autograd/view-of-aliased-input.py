# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "A returned view of an aliased, mutated input has the wrong values"
# issue = "https://github.com/pytorch/pytorch/issues/198095"
# device = "cpu"
# tags = ["aot-autograd", "wrong-result"]
# symptom = { exception = "AssertionError", message = "the returned view is wrong" }
# ///
import torch


def scale_and_pick(whole, tail):
    whole.mul_(3)
    return tail[0]


def run(step):
    grid = torch.arange(15.0).reshape(5, 3).clone()
    return step(grid, grid[2:])


got, want = run(torch.compile(scale_and_pick, backend="aot_eager")), run(scale_and_pick)
assert torch.equal(got, want), f"the returned view is wrong: {got} != {want}"

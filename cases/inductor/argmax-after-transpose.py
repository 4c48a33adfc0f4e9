# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "argmax of a transposed, mutated tensor gives the wrong index"
# issue = "https://github.com/pytorch/pytorch/issues/163929"
# reported = "2.10.0a0"
# device = "cpu"
# tags = ["inductor", "wrong-result"]
# symptom = { exception = "AssertionError", message = "argmax ignored the transpose" }
# ///
import torch


def peak(grid):
    grid.exp_()
    return grid.t().argmax()


grid = torch.zeros(3, 5)
grid[0, 3] = 1.0
got, want = torch.compile(peak)(grid.clone()), peak(grid.clone())
assert got == want, f"argmax ignored the transpose: {got} != {want}"

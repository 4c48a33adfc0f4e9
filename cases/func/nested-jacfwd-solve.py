# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "Nested jacfwd gives a wrong second derivative of linalg.solve"
# issue = "https://github.com/pytorch/pytorch/issues/192540"
# device = "cpu"
# tags = ["func", "wrong-result"]
# symptom = { exception = "AssertionError", message = "forward over forward is wrong for solve" }
# ///
import torch
from torch.func import jacfwd, jacrev

matrix = torch.tensor([[2.0, 0.5], [-1.0, 3.0]], dtype=torch.float64)
target = torch.tensor([[1.0], [4.0]], dtype=torch.float64)

want = jacrev(jacrev(lambda m: (m.inverse() @ target).sum()))(matrix)
got = jacfwd(jacfwd(lambda m: torch.linalg.solve(m, target).sum()))(matrix)
error = (got - want).abs().max()
assert error < 1e-8, f"forward over forward is wrong for solve: off by {error}"

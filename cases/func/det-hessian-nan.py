# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "func.hessian of det is NaN at the identity matrix"
# issue = "https://github.com/pytorch/pytorch/issues/149694"
# device = "cpu"
# tags = ["func", "wrong-result"]
# symptom = { exception = "AssertionError", message = "the Hessian of det has NaN" }
# ///
import torch
from torch.func import hessian


def det_by_formula(matrix):
    return matrix[0, 0] * matrix[1, 1] - matrix[0, 1] * matrix[1, 0]


identity = torch.eye(2, dtype=torch.float64)
got = hessian(torch.det)(identity)
assert not got.isnan().any(), "the Hessian of det has NaN"
torch.testing.assert_close(got, hessian(det_by_formula)(identity))

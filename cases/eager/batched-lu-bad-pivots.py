# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "A batched linalg.solve gets invalid pivots after set_num_threads"
# issue = "https://github.com/pytorch/pytorch/issues/142815"
# reported = "2.5.1"
# device = "cpu"
# timeout = 30
# tags = ["eager", "mkl"]
# symptom = { exception = "RuntimeError", message = "Pivots given to lu_solve must all be greater or equal to 1" }
# ///
import torch

torch.manual_seed(0)
torch.set_num_threads(2)

batch = torch.randn(8, 256, 256, dtype=torch.float64)
wanted = torch.randn(8, 256, 1, dtype=torch.float64)
assert torch.allclose(torch.linalg.solve(batch, batch @ wanted), wanted, atol=1e-6), "wrong solution"

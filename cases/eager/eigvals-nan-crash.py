# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "linalg.eigvals crashes on a matrix with NaN"
# issue = "https://github.com/pytorch/pytorch/issues/93124"
# device = "cpu"
# tags = ["eager", "crash"]
# symptom = [{ signal = "SIGSEGV" }, { signal = "SIGABRT" }, { exception = "RuntimeError", message = "INTERNAL ASSERT" }]
# ///
import torch

matrix = torch.full((3, 3), float("nan"))
matrix[0, 0] = 2.0
# An ordinary error is the right answer.
try:
    torch.linalg.eigvals(matrix)
except RuntimeError as err:
    if "INTERNAL ASSERT" in str(err):
        raise

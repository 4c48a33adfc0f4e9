# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "mean of a float16 tensor leaves its out argument unwritten"
# issue = "https://github.com/pytorch/pytorch/issues/134848"
# device = "cpu"
# tags = ["eager", "wrong-result"]
# symptom = { exception = "AssertionError", message = "mean did not write to out" }
# ///
import torch

readings = torch.tensor([[1.0, 4.0], [3.0, 8.0]], dtype=torch.float16)
averages = torch.zeros(2, dtype=torch.float16)

torch.mean(readings, dim=0, out=averages)
assert averages.tolist() == [2.0, 6.0], f"mean did not write to out: {averages}"

# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "ldexp has a zero gradient where an integer exponent is negative"
# issue = "https://github.com/pytorch/pytorch/issues/187460"
# device = "cpu"
# tags = ["autograd", "wrong-result"]
# symptom = { exception = "AssertionError", message = "ldexp lost part of its gradient" }
# ///
import torch

mantissa = torch.full((4,), 3.0, requires_grad=True)
exponent = torch.tensor([-2, -1, 0, 3], dtype=torch.int32)

scaled = torch.ldexp(mantissa, exponent)
assert scaled.tolist() == [0.75, 1.5, 3.0, 24.0]
scaled.sum().backward()
got = mantissa.grad.tolist()
assert got == [0.25, 0.5, 1.0, 8.0], f"ldexp lost part of its gradient: {got}"

# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "func.jvp returns zeros under inference mode"
# issue = "https://github.com/pytorch/pytorch/issues/177318"
# device = "cpu"
# tags = ["func", "wrong-result"]
# symptom = { exception = "AssertionError", message = "jvp gave a zero tangent in inference mode" }
# ///
import torch
from torch.func import jvp

point = torch.tensor([1.0, 2.0, 3.0])
with torch.inference_mode():
    value, slope = jvp(lambda x: x**3, (point,), (torch.ones(3),))

assert value.tolist() == [1.0, 8.0, 27.0]
assert slope.any(), "jvp gave a zero tangent in inference mode"
assert slope.tolist() == [3.0, 12.0, 27.0]

# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "load_state_dict loads a vector into a scalar parameter without an error"
# issue = "https://github.com/pytorch/pytorch/issues/165873"
# reported = "2.8.0"
# device = "cpu"
# tags = ["serialization", "missing-error"]
# symptom = { exception = "AssertionError", message = "a vector was loaded into a scalar parameter" }
# ///
import torch

model = torch.nn.Module()
model.temperature = torch.nn.Parameter(torch.tensor(1.0))

try:
    model.load_state_dict({"temperature": torch.tensor([3.0, 4.0, 5.0])})
except RuntimeError as err:
    if "size mismatch" not in str(err):
        raise
else:
    raise AssertionError(f"a vector was loaded into a scalar parameter: {model.temperature.item()}")

# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "A compiled function keeps the old value of a class attribute"
# issue = "https://github.com/pytorch/pytorch/issues/176851"
# reported = "2.10.0"
# device = "cpu"
# tags = ["dynamo", "wrong-result"]
# symptom = { exception = "AssertionError", message = "the class attribute's old value was used" }
# ///
import torch


class Settings:
    gain = 2.0


@torch.compile(backend="eager")
def amplify(signal):
    return signal * Settings.gain


assert amplify(torch.ones(1)).item() == 2.0
Settings.gain = 5.0
got = amplify(torch.ones(1)).item()
assert got == 5.0, f"the class attribute's old value was used: {got}"

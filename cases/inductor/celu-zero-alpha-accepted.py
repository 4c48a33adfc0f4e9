# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "Compiled celu_ accepts alpha=0, which eager rejects"
# issue = "https://github.com/pytorch/pytorch/issues/178480"
# reported = "2.10.0"
# device = "cpu"
# compiles = false  # Once this is fixed, compiling fails on purpose.
# tags = ["inductor", "missing-error"]
# symptom = { exception = "AssertionError", message = "compiled code took a zero alpha" }
# ///
import torch


def activate(t, alpha):
    return torch.celu_(t, alpha)


def rejects(step):
    try:
        step(torch.linspace(-2, 2, 5), 0.0)
    except Exception as err:
        if "alpha cannot be 0" not in str(err):
            raise
        return True
    return False


assert rejects(activate), "eager took a zero alpha"
assert rejects(torch.compile(activate, dynamic=True)), "compiled code took a zero alpha"

# /// script
# dependencies = ["torch", "tensordict==0.13.0"]
#
# [tool.repromatrix]
# title = "Creating a TensorClass of tensordict 0.13.0 recurses without end under torch.compile"
# issue = "https://github.com/pytorch/tensordict/issues/1748"
# reported = "2.13.0"
# device = "cpu"
# tags = ["dynamo", "tensordict"]
# symptom = { exception = "RecursionError", message = "maximum recursion depth exceeded" }
# ///
import torch
from tensordict import TensorClass


class Sample(TensorClass):
    pixels: torch.Tensor


def brighten(pixels):
    return Sample(pixels=pixels + 1, batch_size=[2]).pixels


compiled = torch.compile(brighten, backend="eager")
assert compiled(torch.ones(2)).tolist() == [2.0, 2.0]

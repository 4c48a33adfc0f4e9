# /// script
# dependencies = ["torch", "numpy"]
#
# [tool.repromatrix]
# title = "Comparing a NumPy array fails to compile inside a torch.device block"
# issue = "https://github.com/pytorch/pytorch/issues/140884"
# reported = "2.6.0.dev20241115"
# device = "cpu"
# tags = ["dynamo", "numpy"]
# symptom = { exception = "TorchRuntimeError", message = "'ndarray' object has no attribute 'ge'" }
# ///
import numpy as np
import torch


def is_bright(levels):
    return levels >= 2


with torch.device("cpu"):
    mask = torch.compile(is_bright, backend="eager")(np.arange(4))
assert mask.tolist() == [False, False, True, True]

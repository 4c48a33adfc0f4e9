# /// script
# dependencies = ["torch", "numpy"]
#
# [tool.repromatrix]
# title = "Compiled NumPy code orders the axes wrongly when a slice separates two indices"
# issue = "https://github.com/pytorch/pytorch/issues/157569"
# device = "cpu"
# tags = ["dynamo", "wrong-result", "numpy"]
# symptom = { exception = "AssertionError", message = "the indexed axis is not first" }
# ///
import numpy as np
import torch


def pick(volume):
    return volume[:, [0, 1], :, 0]


volume = np.arange(120.0).reshape(3, 4, 5, 2)
got, want = torch.compile(pick, backend="eager")(volume), pick(volume)
assert got.shape == want.shape, f"the indexed axis is not first: {got.shape} != {want.shape}"
np.testing.assert_array_equal(got, want)

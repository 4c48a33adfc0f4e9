# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "Make the array contiguous before from_dlpack"
# issue = "https://github.com/scikit-learn/scikit-learn/pull/34380"
# device = "cpu"
# tags = ["eager", "numpy"]
# workaround-for = "dlpack-reversed-array-abort"
# ///
import numpy as np
import torch

mirrored = np.fliplr(np.arange(6.0).reshape(2, 3))
tensor = torch.from_dlpack(np.ascontiguousarray(mirrored))
assert tensor.tolist() == [[2.0, 1.0, 0.0], [5.0, 4.0, 3.0]]

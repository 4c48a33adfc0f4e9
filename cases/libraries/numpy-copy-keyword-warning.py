# /// script
# dependencies = ["torch", "numpy"]
#
# [tool.repromatrix]
# title = "np.array(tensor) gives a DeprecationWarning with NumPy 2"
# issue = "https://github.com/pytorch/pytorch/issues/136264"
# reported = "2.4.1"
# device = "cpu"
# tags = ["eager", "numpy"]
# symptom = { exception = "DeprecationWarning", message = "__array__ implementation doesn't accept a copy keyword" }
# ///
import warnings

import numpy as np
import torch

pixels = torch.arange(4.0)
with warnings.catch_warnings():
    warnings.simplefilter("error", DeprecationWarning)
    copied = np.array(pixels)
pixels.zero_()
assert copied.tolist() == [0.0, 1.0, 2.0, 3.0]

# /// script
# dependencies = ["torch", "numpy"]
#
# [tool.repromatrix]
# title = "Call .numpy() on the tensor before NumPy gets it"
# issue = "https://github.com/pytorch/pytorch/issues/136264"
# device = "cpu"
# tags = ["eager", "numpy"]
# workaround-for = "numpy-copy-keyword-warning"
# ///
import warnings

import numpy as np
import torch

pixels = torch.arange(4.0)
with warnings.catch_warnings():
    warnings.simplefilter("error", DeprecationWarning)
    copied = np.array(pixels.numpy())

pixels.zero_()
assert copied.tolist() == [0.0, 1.0, 2.0, 3.0]

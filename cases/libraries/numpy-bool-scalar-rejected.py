# /// script
# dependencies = ["torch", "numpy>=2.3"]
# requires-python = ">=3.11"
#
# [tool.repromatrix]
# title = "torch.tensor rejects a NumPy bool scalar"
# issue = "https://github.com/pytorch/pytorch/issues/157973"
# device = "cpu"
# tags = ["eager", "numpy"]
# symptom = { exception = "TypeError", message = "'numpy.bool' object cannot be interpreted as an integer" }
# ///
import numpy as np
import torch

rewards = np.array([0.5, 2.0])
solved = rewards.max() > 1.0

flag = torch.tensor(solved)
assert flag.dtype == torch.bool
assert flag.item() is True

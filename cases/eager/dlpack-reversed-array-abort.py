# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "A flipped NumPy array kills the process in torch.from_dlpack"
# issue = "https://github.com/pytorch/pytorch/issues/188023"
# reported = "2.12.1"
# device = "cpu"
# tags = ["eager", "crash", "numpy"]
# symptom = { signal = "SIGABRT" }
# ///
import numpy as np
import torch

mirrored = np.fliplr(np.arange(6.0).reshape(2, 3))
# An ordinary error about the strides is a right answer too.
try:
    tensor = torch.from_dlpack(mirrored)
except (RuntimeError, ValueError, BufferError) as err:
    if "stride" not in str(err):
        raise
else:
    assert tensor.tolist() == mirrored.tolist()

# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "native_channel_shuffle divides by zero when groups is 0"
# issue = "https://github.com/pytorch/pytorch/issues/142453"
# reported = "2.5.0a0"
# device = "cpu"
# tags = ["eager", "crash"]
# symptom = { signal = "SIGFPE" }
# ///
import torch

images = torch.arange(48.0).reshape(2, 6, 2, 2)
# An ordinary error is the right answer.
try:
    torch.native_channel_shuffle(images, 0)
except RuntimeError as err:
    if "groups" not in str(err):
        raise
else:
    raise AssertionError("zero groups were accepted")

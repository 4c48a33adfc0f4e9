# /// script
# dependencies = ["torch", "cloudpickle"]
#
# [tool.repromatrix]
# title = "cloudpickle cannot pickle a function that mentions torch.backends.cudnn"
# issue = "https://github.com/pytorch/pytorch/issues/48832"
# device = "cpu"
# tags = ["serialization", "cloudpickle"]
# symptom = { exception = "TypeError", message = "cannot pickle 'CudnnModule' object" }
# ///
import cloudpickle
import torch


def make_deterministic():
    torch.backends.cudnn.deterministic = True


restored = cloudpickle.loads(cloudpickle.dumps(make_deterministic))
restored()
assert torch.backends.cudnn.deterministic

# /// script
# dependencies = ["torch", "cloudpickle"]
#
# [tool.repromatrix]
# title = "Import torch inside the function that is pickled"
# issue = "https://github.com/ray-project/ray/issues/8569"
# device = "cpu"
# tags = ["serialization", "cloudpickle"]
# workaround-for = "cloudpickle-cudnn-module"
# ///
import cloudpickle


def make_deterministic():
    import torch

    torch.backends.cudnn.deterministic = True
    return torch.backends.cudnn.deterministic


restored = cloudpickle.loads(cloudpickle.dumps(make_deterministic))
assert restored() is True

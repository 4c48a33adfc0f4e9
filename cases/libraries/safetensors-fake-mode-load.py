# /// script
# dependencies = ["torch", "safetensors"]
#
# [tool.repromatrix]
# title = "A safetensors file cannot be loaded under FakeTensorMode"
# issue = "https://github.com/pytorch/pytorch/issues/106732"
# device = "cpu"
# tags = ["serialization", "safetensors"]
# symptom = { exception = "ValueError", message = "could not determine the shape of object type 'torch.storage.UntypedStorage'" }
# ///
import torch
from safetensors.torch import load_file, save_file
from torch._subclasses.fake_tensor import FakeTensorMode

save_file({"weight": torch.ones(2, 3)}, "model.safetensors")
with FakeTensorMode():
    weight = load_file("model.safetensors")["weight"]
assert weight.shape == (2, 3)
assert weight.dtype == torch.float32

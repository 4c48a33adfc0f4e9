# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "torch.save fails on a jagged nested tensor whose size has been cached"
# issue = "https://github.com/pytorch/pytorch/issues/129366"
# device = "cpu"
# tags = ["serialization"]
# symptom = { exception = "TypeError", message = "cannot pickle 'PyCapsule' object" }
# ///
import torch

rows = [torch.ones(2, 4), torch.zeros(3, 4)]
batch = torch.nested.nested_tensor(rows, layout=torch.jagged)
# Asking for the size leaves a cache on the tensor.
assert batch.size()[0] == 2
torch.save(batch, "batch.pt")

loaded = torch.load("batch.pt", weights_only=False)
assert torch.equal(loaded.values(), torch.cat(rows))
assert loaded.offsets().tolist() == [0, 2, 5]

# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "torch.load with weights_only=True rejects a checkpoint that holds bytes"
# issue = "https://github.com/pytorch/pytorch/issues/133163"
# device = "cpu"
# tags = ["serialization"]
# symptom = { exception = "UnpicklingError", message = "_codecs.encode" }
# ///
import torch

checkpoint = {"weight": torch.ones(2), "vocabulary": b"abc"}
torch.save(checkpoint, "checkpoint.pt")

loaded = torch.load("checkpoint.pt", weights_only=True)
assert loaded["vocabulary"] == b"abc"
assert torch.equal(loaded["weight"], checkpoint["weight"])

# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "torch.export.save fails on a model that makes a uint32 tensor"
# issue = "https://github.com/pytorch/pytorch/issues/179433"
# device = "cpu"
# tags = ["export"]
# symptom = [{ exception = "KeyError", message = "torch.uint32" }, { exception = "SerializeError", message = "KeyError: torch.uint32" }]
# ///
import torch


class TokenIds(torch.nn.Module):
    def forward(self, ids):
        return ids.to(torch.uint32)


ids = torch.arange(4)
torch.export.save(torch.export.export(TokenIds(), (ids,)), "ids.pt2")
got = torch.export.load("ids.pt2").module()(ids)
assert got.dtype == torch.uint32
assert got.tolist() == [0, 1, 2, 3]

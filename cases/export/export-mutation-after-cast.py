# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "torch.export refuses an in-place change to the result of .to()"
# issue = "https://github.com/pytorch/pytorch/issues/127571"
# device = "cpu"
# tags = ["export"]
# symptom = { exception = "RuntimeError", message = "cannot mutate tensors with frozen storage" }
# ///
import torch


class MaskScores(torch.nn.Module):
    def forward(self, padding):
        scores = torch.zeros(2, 3).to(torch.float32)
        scores.masked_fill_(padding, -100.0)
        return scores


padding = torch.tensor([[False, False, True], [False, True, True]])
exported = torch.export.export(MaskScores(), (padding,)).module()
torch.testing.assert_close(exported(padding), MaskScores()(padding))

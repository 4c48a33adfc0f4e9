# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "torch.export fails on a forward that switches autocast off"
# issue = "https://github.com/pytorch/pytorch/issues/131829"
# reported = "2.4.1"
# device = "cpu"
# tags = ["export"]
# symptom = { exception = "SpecViolationError", message = "Node.meta _enter_autocast is missing val field" }
# ///
import torch


class Rotary(torch.nn.Module):
    def forward(self, positions):
        with torch.autocast("cpu", enabled=False):
            angles = positions * 0.5
        return angles.cos()


positions = torch.arange(4.0)
exported = torch.export.export(Rotary(), (positions,)).module()
torch.testing.assert_close(exported(positions), Rotary()(positions))

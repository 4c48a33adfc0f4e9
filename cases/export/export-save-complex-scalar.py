# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "torch.export.save fails on a model that multiplies by 1j"
# issue = "https://github.com/pytorch/pytorch/issues/160749"
# device = "cpu"
# tags = ["export"]
# symptom = { exception = "SerializeError", message = "Unsupported argument type: <class 'complex'>" }
# ///
import torch


class Phasor(torch.nn.Module):
    def forward(self, angle):
        return angle.cos() + angle.sin() * 1j


angle = torch.linspace(0, 3, 4)
torch.export.save(torch.export.export(Phasor(), (angle,)), "phasor.pt2")
loaded = torch.export.load("phasor.pt2").module()
torch.testing.assert_close(loaded(angle), Phasor()(angle))

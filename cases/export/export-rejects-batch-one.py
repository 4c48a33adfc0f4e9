# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "An exported module rejects a batch of 1 that its Dim allows"
# issue = "https://github.com/pytorch/pytorch/issues/181097"
# device = "cpu"
# tags = ["export", "dynamic-shapes"]
# symptom = { exception = "AssertionError", pattern = 'Guard failed: .* != 1' }
# ///
import torch


class ShiftRows(torch.nn.Module):
    def forward(self, flat, shift):
        return flat.view(3, -1)[0] + shift


batch = torch.export.Dim("batch", min=1, max=16)
shapes = {"flat": {0: 3 * batch}, "shift": {0: batch}}
program = torch.export.export(ShiftRows(), (torch.ones(12), torch.ones(4)), dynamic_shapes=shapes)
for size in (2, 1):
    inputs = (torch.arange(3.0 * size), torch.ones(size))
    torch.testing.assert_close(program.module()(*inputs), ShiftRows()(*inputs))

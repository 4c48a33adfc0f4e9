# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "Non-strict export fails when the example arguments are a named tuple"
# issue = "https://github.com/pytorch/pytorch/issues/160547"
# device = "cpu"
# tags = ["export"]
# symptom = { exception = "KeyError", message = "GetAttrKey" }
# ///
from collections import namedtuple

import torch

Batch = namedtuple("Batch", ["values", "weights"])


class Weigh(torch.nn.Module):
    def forward(self, values, weights):
        return values * weights


batch = Batch(torch.arange(3.0), torch.full((3,), 2.0))
exported = torch.export.export(Weigh(), batch, strict=False).module()
torch.testing.assert_close(exported(*batch), Weigh()(*batch))

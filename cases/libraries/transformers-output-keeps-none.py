# /// script
# dependencies = ["torch", "transformers==4.44.2"]
#
# [tool.repromatrix]
# title = "A transformers ModelOutput built in compiled code keeps its None fields"
# issue = "https://github.com/pytorch/pytorch/issues/120923"
# device = "cpu"
# tags = ["dynamo", "wrong-result", "transformers"]
# symptom = { exception = "AssertionError", message = "to_tuple kept the empty fields of the model output" }
# ///
from dataclasses import dataclass
from typing import Optional

import torch

# Dynamo's special handling of ModelOutput applies only once file_utils has been imported.
from transformers.file_utils import ModelOutput


@dataclass
class Prediction(ModelOutput):
    loss: Optional[torch.Tensor] = None
    logits: Optional[torch.Tensor] = None


def predict(hidden):
    return Prediction(loss=None, logits=hidden * 2).to_tuple()


hidden = torch.ones(2)
fields = torch.compile(predict, backend="eager")(hidden)
assert len(fields) == 1, f"to_tuple kept the empty fields of the model output: {fields}"
torch.testing.assert_close(fields, predict(hidden))

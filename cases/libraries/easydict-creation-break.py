# /// script
# dependencies = ["torch", "easydict"]
#
# [tool.repromatrix]
# title = "Creating an EasyDict breaks the graph"
# issue = "https://github.com/pytorch/pytorch/issues/149583"
# device = "cpu"
# tags = ["dynamo", "graph-break", "easydict"]
# symptom = { exception = "Unsupported", message = "easydict.EasyDict" }
# ///
import torch
from easydict import EasyDict


def predict(values):
    outputs = EasyDict()
    outputs.doubled = values * 2
    return outputs


outputs = torch.compile(predict, backend="eager", fullgraph=True)(torch.ones(2))
assert outputs.doubled.tolist() == outputs["doubled"].tolist() == [2.0, 2.0]

# /// script
# dependencies = ["torch", "omegaconf"]
#
# [tool.repromatrix]
# title = "The in operator on an OmegaConf list breaks the graph"
# issue = "https://github.com/pytorch/pytorch/issues/144437"
# device = "cpu"
# tags = ["dynamo", "graph-break", "omegaconf"]
# symptom = { exception = "Unsupported", pattern = 'ListConfig\.__contains__|builtin: eq .*UserDefinedObjectVariable' }
# ///
import torch
from omegaconf import OmegaConf


def double_if_chosen(values, layers):
    return values * 2 if 4 in layers else values + 5


layers = OmegaConf.create([2, 4, 6])
compiled = torch.compile(double_if_chosen, backend="eager", fullgraph=True)
assert compiled(torch.ones(2), layers).tolist() == [2.0, 2.0]

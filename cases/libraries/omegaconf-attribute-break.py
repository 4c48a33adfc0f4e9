# /// script
# dependencies = ["torch", "omegaconf"]
#
# [tool.repromatrix]
# title = "Reading an attribute of an OmegaConf config breaks the graph"
# issue = "https://github.com/pytorch/pytorch/issues/138224"
# device = "cpu"
# tags = ["dynamo", "graph-break", "omegaconf"]
# symptom = { exception = "Unsupported", message = "DictConfig.__getattr__" }
# ///
import torch
from omegaconf import OmegaConf


def rescale(values, config):
    return values * config.scale


config = OmegaConf.create({"scale": 3})
compiled = torch.compile(rescale, backend="eager", fullgraph=True)
assert compiled(torch.ones(2), config).tolist() == [3.0, 3.0]

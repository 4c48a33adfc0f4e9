# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "A store into a new object's __dict__ breaks the graph"
# issue = "https://github.com/pytorch/pytorch/issues/143756"
# device = "cpu"
# tags = ["dynamo", "graph-break"]
# symptom = { exception = "Unsupported", message = "__setitem__" }
# ///
import torch


class Bag:
    def __init__(self, gain):
        self.__dict__["gain"] = gain


def amplify(t):
    return t * Bag(4).gain


sample = torch.rand(3)
fast = torch.compile(amplify, backend="eager", fullgraph=True)
torch.testing.assert_close(fast(sample), amplify(sample))

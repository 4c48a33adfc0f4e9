# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "On Python 3.12, a graph break in a comprehension leaves the whole function uncompiled"
# issue = "https://github.com/pytorch/pytorch/issues/171822"
# device = "cpu"
# tags = ["dynamo", "graph-break", "python-version"]
# symptom = { exception = "AssertionError", message = "the code after the comprehension was not compiled" }
# ///
import torch

captured = []


def recording_backend(graph_module, example_inputs):
    captured.extend(node.target for node in graph_module.graph.nodes)
    return graph_module.forward


def doubled(number):
    torch._dynamo.graph_break()
    return 2 * number


def squash(t):
    gains = [doubled(number) for number in (1, 2)]
    return torch.tanh(t * gains[-1])


torch.manual_seed(0)
sample = torch.rand(4)
torch.testing.assert_close(torch.compile(squash, backend=recording_backend)(sample), squash(sample))
assert torch.tanh in captured, "the code after the comprehension was not compiled"

# /// script
# dependencies = ["torch", "einx>=0.4.3"]
#
# [tool.repromatrix]
# title = "Call allow_in_graph(einx.id) before compiling"
# issue = "https://github.com/fferflo/einx/issues/33"
# workaround-for = "einx-inference-mode"
# device = "cpu"
# tags = ["dynamo", "einx"]
# ///
# einx stays first, as in the bug, so that only allow_in_graph differs.
import einx
import torch

torch.compiler.allow_in_graph(einx.id)


@torch.compile
def add_batch_axes(vector):
    return einx.id("i -> b... i", vector, b=[1, 1])


with torch.inference_mode():
    batched = add_batch_axes(torch.arange(4.0))
assert batched.shape == (1, 1, 4)

# /// script
# dependencies = ["torch", "einx>=0.4.3"]
#
# [tool.repromatrix]
# title = "Import torch before einx"
# issue = "https://github.com/fferflo/einx/issues/33"
# workaround-for = "einx-inference-mode"
# device = "cpu"
# tags = ["dynamo", "einx"]
# ///
# With torch already imported, einx registers its operations before tracing starts.
import torch
import einx


@torch.compile
def add_batch_axes(vector):
    return einx.id("i -> b... i", vector, b=[1, 1])


with torch.inference_mode():
    batched = add_batch_axes(torch.arange(4.0))
assert batched.shape == (1, 1, 4)

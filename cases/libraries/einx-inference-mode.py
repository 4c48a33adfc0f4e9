# /// script
# dependencies = ["torch", "einx>=0.4.3"]
#
# [tool.repromatrix]
# title = "einx.id fails a guard under torch.compile and inference mode"
# issue = "https://github.com/fferflo/einx/issues/33"
# reported = "2.11.0"
# device = "cpu"
# tags = ["dynamo", "einx"]
# symptom = { exception = "AssertionError", message = "Guard failed on the same frame it was created" }
# ///
# einx must be imported before torch: it then registers its operations in the middle of tracing.
import einx
import torch


@torch.compile
def add_batch_axes(vector):
    return einx.id("i -> b... i", vector, b=[1, 1])


with torch.inference_mode():
    batched = add_batch_axes(torch.arange(4.0))
assert batched.shape == (1, 1, 4)

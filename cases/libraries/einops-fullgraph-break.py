# /// script
# dependencies = ["torch", "einops"]
#
# [tool.repromatrix]
# title = "einops.rearrange breaks the graph on its first use"
# issue = "https://github.com/pytorch/pytorch/issues/153476"
# reported = "2.7.0"
# device = "cpu"
# tags = ["dynamo", "einops", "graph-break"]
# vary = { einops = ["0.8.1", "0.8.2"] }
# symptom = { exception = "Unsupported", message = "symmetric_difference" }
# ///
# The compiled call comes first: an eager einops call would register its functions with Dynamo.
import torch
from einops import rearrange


def split_heads(tokens):
    return rearrange(tokens, "seq (head dim) -> head seq dim", head=2)


torch.manual_seed(0)
tokens = torch.rand(5, 6)
heads = torch.compile(split_heads, backend="eager", fullgraph=True)(tokens)
torch.testing.assert_close(heads, tokens.view(5, 2, 3).transpose(0, 1))

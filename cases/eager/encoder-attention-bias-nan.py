# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "TransformerEncoderLayer gives NaN for a float attention bias under no_grad"
# issue = "https://github.com/pytorch/pytorch/issues/118628"
# device = "cpu"
# tags = ["eager", "wrong-result"]
# symptom = { exception = "AssertionError", message = "the fast path misread the attention bias" }
# ///
import torch

torch.manual_seed(0)
layer = torch.nn.TransformerEncoderLayer(4, 2, dim_feedforward=8, batch_first=True).eval()
tokens, bias = torch.randn(1, 3, 4), torch.randn(3, 3)

want = layer(tokens, src_mask=bias)
with torch.no_grad():
    got = layer(tokens, src_mask=bias)
assert torch.allclose(got, want, atol=1e-4), f"the fast path misread the attention bias: {got}"

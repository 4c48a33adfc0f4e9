# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "MultiheadAttention gives NaN with a sliding-window mask and need_weights=False"
# issue = "https://github.com/pytorch/pytorch/issues/127055"
# reported = "2.3.0"
# device = "cpu"
# tags = ["eager", "wrong-result"]
# symptom = { exception = "AssertionError", message = "the fused path gave NaN" }
# ///
import torch

torch.manual_seed(1)
length, window = 700, 16
position = torch.arange(length)
lag = position[:, None] - position[None, :]
bias = torch.zeros(length, length).masked_fill((lag < 0) | (lag >= window), float("-inf"))
attend = torch.nn.MultiheadAttention(4, 2)
tokens = torch.rand(length, 4)
fused, _ = attend(tokens, tokens, tokens, attn_mask=bias, need_weights=False)
plain, _ = attend(tokens, tokens, tokens, attn_mask=bias, need_weights=True)
assert not plain.isnan().any(), "the reference is NaN"
assert not fused.isnan().any(), "the fused path gave NaN"
torch.testing.assert_close(fused, plain)

# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "TransformerEncoderLayer fails in eval mode under CPU autocast"
# issue = "https://github.com/pytorch/pytorch/issues/132613"
# device = "cpu"
# tags = ["eager"]
# symptom = { exception = "RuntimeError", pattern = 'must have the same dtype|expected scalar type BFloat16' }
# ///
import torch

torch.manual_seed(0)
embed = torch.nn.Linear(3, 8)
layer = torch.nn.TransformerEncoderLayer(8, 2, dim_feedforward=16, batch_first=True).eval()
frames = torch.randn(2, 5, 3)

with torch.no_grad():
    want = layer(embed(frames))
    with torch.autocast("cpu", dtype=torch.bfloat16):
        got = layer(embed(frames))
torch.testing.assert_close(got.float(), want, atol=0.1, rtol=0.1)

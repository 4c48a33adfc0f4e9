# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "Initialize in float32, then cast to bfloat16"
# issue = "https://github.com/pytorch/torchtitan/issues/2269"
# device = "cpu"
# tags = ["eager"]
# workaround-for = "trunc-normal-bfloat16-outliers"
# ///
import torch

torch.manual_seed(0)
weights = torch.empty(64, 64, dtype=torch.bfloat16)
weights.copy_(torch.nn.init.trunc_normal_(torch.empty(weights.shape), std=0.02))

assert weights.abs().max() < 1.0
assert 0.018 < weights.float().std() < 0.022

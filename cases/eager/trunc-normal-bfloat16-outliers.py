# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "trunc_normal_ puts some bfloat16 weights at its lower bound, 100 deviations out"
# issue = "https://github.com/pytorch/pytorch/issues/145498"
# device = "cpu"
# tags = ["eager", "wrong-result"]
# symptom = { exception = "AssertionError", message = "weights landed on the truncation bound" }
# ///
import torch

torch.manual_seed(0)
weights = torch.empty(64, 64, dtype=torch.bfloat16)
torch.nn.init.trunc_normal_(weights, std=0.02)

outliers = weights[weights.abs() > 1.0]
assert len(outliers) == 0, f"weights landed on the truncation bound: {outliers}"
assert 0.018 < weights.float().std() < 0.022

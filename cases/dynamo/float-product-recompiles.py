# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "A product of two float arguments recompiles for each value"
# issue = "https://github.com/pytorch/pytorch/issues/171320"
# device = "cpu"
# tags = ["dynamo", "recompiles"]
# symptom = { exception = "RecompileError", pattern = 'rate\S* == 0\.[12]' }
# ///
import torch


def decay(weights, rate, factor):
    weights.mul_(weights * (rate * factor))


fast = torch.compile(decay, backend="aot_eager", fullgraph=True)
weights = torch.rand(7)
for rate in (0.1, 0.2):
    fast(weights, rate, 2.0)
torch._dynamo.config.error_on_recompile = True
for rate in (0.3, 0.4):
    fast(weights, rate, 2.0)

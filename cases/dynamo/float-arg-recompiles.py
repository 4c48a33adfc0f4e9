# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "Each new float argument recompiles, even with dynamic=True"
# issue = "https://github.com/pytorch/pytorch/issues/149406"
# reported = "2.5.1"
# device = "cpu"
# tags = ["dynamo", "recompiles"]
# symptom = { exception = "RecompileError", pattern = 'rate\W* == 0\.25' }
# ///
import torch


def damp(t, rate):
    return t * rate


fast = torch.compile(damp, backend="aot_eager", dynamic=True)
sample = torch.rand(6, 3)
fast(sample, 0.25)
torch._dynamo.config.error_on_recompile = True
for rate in (0.35, 0.45):
    torch.testing.assert_close(fast(sample, rate), damp(sample, rate))

# /// script
# dependencies = ["torch", "einops"]
#
# [tool.repromatrix]
# title = "einops 0.6.1 hashes a symbolic size under torch.compile"
# issue = "https://github.com/pytorch/pytorch/issues/157417"
# device = "cpu"
# tags = ["dynamo", "einops", "dynamic-shapes"]
# vary = { einops = ["0.6.1", "0.8.2"] }
# symptom = { pattern = 'unhashable type: non-(nested|singleton) SymInt' }
# ///
import torch
from einops import repeat


def to_rgb(gray):
    return repeat(gray, "height width -> height width 3")


torch.manual_seed(0)
compiled = torch.compile(to_rgb, backend="eager", fullgraph=True, dynamic=True)
for shape in ((4, 5), (6, 7)):
    gray = torch.rand(shape)
    torch.testing.assert_close(compiled(gray), torch.stack([gray] * 3, dim=-1))

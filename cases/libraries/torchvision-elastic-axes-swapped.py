# /// script
# dependencies = ["torch", "torchvision"]
#
# [tool.repromatrix]
# title = "ElasticTransform scales each displacement by the other axis"
# issue = "https://github.com/pytorch/vision/issues/9299"
# device = "cpu"
# tags = ["eager", "wrong-result", "torchvision"]
# symptom = { exception = "AssertionError", message = "elastic shifts are lopsided" }
# ///
import torch
from torchvision.transforms import v2

torch.manual_seed(0)
# Each pixel holds its own row and column, so the output shows how far it moved.
rows, columns = torch.meshgrid(torch.arange(32.0), torch.arange(128.0), indexing="ij")
image = torch.stack([rows, columns])
moved = v2.ElasticTransform(alpha=4.0, sigma=1.0)(image) - image
vertical, sideways = moved[:, 8:-8, 8:-8].abs().mean(dim=(1, 2))
ratio = float(sideways / vertical)
assert 0.5 < ratio < 2, f"elastic shifts are lopsided: {ratio:.1f} times as far sideways"

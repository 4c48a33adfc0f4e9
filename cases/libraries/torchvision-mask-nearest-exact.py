# /// script
# dependencies = ["torch", "torchvision"]
#
# [tool.repromatrix]
# title = "Resize ignores NEAREST_EXACT for a Mask"
# issue = "https://github.com/pytorch/vision/issues/9188"
# device = "cpu"
# tags = ["eager", "wrong-result", "torchvision"]
# symptom = { exception = "AssertionError", message = "the mask was not resized with nearest-exact" }
# ///
import torch
from torchvision import tv_tensors
from torchvision.transforms import InterpolationMode, v2

classes = torch.arange(36, dtype=torch.uint8).reshape(1, 6, 6)
resize = v2.Resize((2, 2), interpolation=InterpolationMode.NEAREST_EXACT)
image, mask = resize(tv_tensors.Image(classes), tv_tensors.Mask(classes))
assert image.tolist() == [[[7, 10], [25, 28]]]
assert mask.tolist() == image.tolist(), f"the mask was not resized with nearest-exact: {mask.tolist()}"

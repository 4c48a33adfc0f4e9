# /// script
# dependencies = ["torch", "torchvision"]
#
# [tool.repromatrix]
# title = "ColorJitter overflows on a PIL image when the hue shift is negative"
# issue = "https://github.com/pytorch/vision/issues/8536"
# device = "cpu"
# tags = ["eager", "torchvision"]
# symptom = { exception = "OverflowError", message = "out of bounds for uint8" }
# ///
import torch
from torchvision.transforms import ColorJitter, ToPILImage

torch.manual_seed(0)
green = ToPILImage()(torch.tensor([0, 255, 0], dtype=torch.uint8).reshape(3, 1, 1))
# A third of a turn backwards takes green to red.
shifted = ColorJitter(hue=(-0.334, -0.334))(green)
assert shifted.getpixel((0, 0)) == (255, 0, 0)

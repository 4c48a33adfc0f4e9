# /// script
# dependencies = ["torch", "torchvision"]
#
# [tool.repromatrix]
# title = "RandomRotation with expand gives the image and its boxes different sizes"
# issue = "https://github.com/pytorch/vision/issues/8654"
# device = "cpu"
# tags = ["eager", "torchvision"]
# symptom = { exception = "ValueError", message = "Found multiple HxW dimensions in the sample" }
# ///
import torch
from torchvision import tv_tensors
from torchvision.transforms import v2

torch.manual_seed(0)
pipeline = v2.Compose([v2.RandomRotation(40, expand=True), v2.RandomCrop(16)])
image = tv_tensors.Image(torch.zeros(3, 24, 32, dtype=torch.uint8))
boxes = tv_tensors.BoundingBoxes([[4, 4, 12, 12]], format="XYXY", canvas_size=(24, 32))
for _ in range(20):
    new_image, new_boxes = pipeline(image, boxes)
    assert new_image.shape[-2:] == new_boxes.canvas_size == (16, 16)

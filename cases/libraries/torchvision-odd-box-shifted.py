# /// script
# dependencies = ["torch", "torchvision"]
#
# [tool.repromatrix]
# title = "Integer CXCYWH boxes of odd size convert to negative corners"
# issue = "https://github.com/pytorch/vision/issues/8887"
# device = "cpu"
# tags = ["eager", "wrong-result", "torchvision"]
# symptom = { exception = "AssertionError", message = "the converted box starts outside the image" }
# ///
import torch
from torchvision import ops, tv_tensors
from torchvision.transforms import v2

centered = torch.tensor([[3, 4, 7, 4]])
boxes = tv_tensors.BoundingBoxes(centered, format="CXCYWH", canvas_size=(10, 10))
corners = v2.ConvertBoundingBoxFormat("XYXY")(boxes)
assert corners.min() >= 0, f"the converted box starts outside the image: {corners.tolist()}"
assert torch.equal(corners, ops.box_convert(centered, "cxcywh", "xyxy").long())

# /// script
# dependencies = ["torch", "torchvision"]
#
# [tool.repromatrix]
# title = "SanitizeBoundingBoxes fails on a sample with a semantic mask"
# issue = "https://github.com/pytorch/vision/issues/9248"
# device = "cpu"
# tags = ["eager", "torchvision"]
# symptom = { exception = "IndexError", message = "does not match the shape of the indexed tensor" }
# ///
import torch
from torchvision import tv_tensors
from torchvision.transforms import v2

sample = {
    "boxes": tv_tensors.BoundingBoxes([[1, 1, 5, 5], [3, 3, 3, 3]], format="XYXY", canvas_size=(8, 8)),
    "labels": torch.tensor([4, 7]),
    "semantic": tv_tensors.Mask(torch.eye(8, dtype=torch.uint8)),
}
cleaned = v2.SanitizeBoundingBoxes()(sample)
assert cleaned["boxes"].tolist() == [[1, 1, 5, 5]]
assert cleaned["labels"].tolist() == [4]
assert torch.equal(cleaned["semantic"], sample["semantic"])

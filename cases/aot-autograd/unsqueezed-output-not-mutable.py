# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "A compiled function's output cannot be changed in place after unsqueeze_"
# issue = "https://github.com/pytorch/pytorch/issues/90507"
# device = "cpu"
# tags = ["aot-autograd"]
# symptom = { exception = "RuntimeError", message = "is a view and is being modified inplace" }
# ///
import torch


@torch.compile(backend="aot_eager")
def as_batch(sample):
    scaled = sample * 3
    scaled.unsqueeze_(0)
    return scaled


sample = torch.ones(2, requires_grad=True)
batch = as_batch(sample)
batch.mul_(2)
batch.sum().backward()
assert batch.tolist() == [[6, 6]]
assert sample.grad.tolist() == [6, 6]

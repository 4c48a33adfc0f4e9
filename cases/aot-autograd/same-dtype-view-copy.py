# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "A copy into view(dtype) of the same dtype fails an internal assertion"
# issue = "https://github.com/pytorch/pytorch/issues/136064"
# device = "cpu"
# tags = ["aot-autograd"]
# symptom = { exception = "AssertionError", message = "n=copy_, n.args[0]=view" }
# ///
import torch


def overwrite(dst, src):
    dst.view(dst.dtype).copy_(src)


source = torch.arange(6.0).reshape(2, 3)
target = torch.zeros(2, 3)
torch.compile(overwrite, backend="aot_eager")(target, source)
assert torch.equal(target, source), f"the copy did not reach the input: {target}"

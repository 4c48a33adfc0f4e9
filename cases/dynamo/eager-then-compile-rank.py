# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "eager_then_compile raises IndexError when the input's rank changes"
# issue = "https://github.com/pytorch/pytorch/issues/178869"
# reported = "2.12.0.dev20260330+cu130"
# device = "cpu"
# tags = ["dynamo", "dynamic-shapes"]
# symptom = { exception = "IndexError", message = "tuple index out of range" }
# ///
import torch


@torch.compile(dynamic=True, backend="eager")
def double(values):
    return values * 2


with torch.compiler.set_stance("eager_then_compile"):
    for shape in [(3,), (5,), (2, 4)]:
        torch.testing.assert_close(double(torch.ones(shape)), torch.full(shape, 2.0))

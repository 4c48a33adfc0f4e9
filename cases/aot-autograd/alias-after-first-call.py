# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "A graph compiled for separate inputs is reused for overlapping ones"
# issue = "https://github.com/pytorch/pytorch/issues/139789"
# device = "cpu"
# tags = ["aot-autograd", "wrong-result"]
# symptom = { exception = "AssertionError", message = "the overlap of the inputs was ignored" }
# ///
import torch


def shift_then_mix(acc, other):
    acc.add_(10)
    return acc * other


def windows():
    pool = torch.arange(1.0, 10.0)
    return pool[0:6], pool[3:9]


fast = torch.compile(shift_then_mix, backend="aot_eager")
fast(torch.rand(6), torch.rand(6))
got, want = fast(*windows()), shift_then_mix(*windows())
assert torch.equal(got, want), f"the overlap of the inputs was ignored: {got} != {want}"

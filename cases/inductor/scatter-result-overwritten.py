# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "slice_scatter's result is overwritten by a later write to its input"
# issue = "https://github.com/pytorch/pytorch/issues/198094"
# device = "cpu"
# tags = ["inductor", "wrong-result"]
# symptom = { exception = "AssertionError", message = "the result shares memory with the input" }
# ///
import torch


def patch_then_clear(canvas, stripe):
    patched = canvas.slice_scatter(stripe, dim=0, start=2, end=4)
    canvas.fill_(-1)
    return patched


def run(step):
    return step(torch.arange(15.0).reshape(5, 3).clone(), torch.full((2, 3), 99.0))


got, want = run(torch.compile(patch_then_clear)), run(patch_then_clear)
assert torch.equal(got, want), f"the result shares memory with the input: {got} != {want}"

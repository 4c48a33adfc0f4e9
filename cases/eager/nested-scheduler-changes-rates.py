# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "Wrapping a SequentialLR in another SequentialLR changes its schedule"
# issue = "https://github.com/pytorch/pytorch/issues/196243"
# device = "cpu"
# tags = ["eager", "wrong-result"]
# symptom = { exception = "AssertionError", message = "nesting shifted the schedule" }
# ///
import torch
from torch.optim.lr_scheduler import ConstantLR, SequentialLR


def rates(nested):
    optimizer = torch.optim.SGD([torch.zeros(1, requires_grad=True)], lr=1.0)
    phases = [ConstantLR(optimizer, factor, total_iters=9) for factor in (0.25, 0.5)]
    scheduler = SequentialLR(optimizer, phases, milestones=[3])
    if nested:
        scheduler = SequentialLR(optimizer, [scheduler], milestones=[])
    seen = []
    for _ in range(5):
        seen.append(optimizer.param_groups[0]["lr"])
        optimizer.step()
        scheduler.step()
    return seen


got, want = rates(nested=True), rates(nested=False)
assert got == want, f"nesting shifted the schedule: {got} != {want}"

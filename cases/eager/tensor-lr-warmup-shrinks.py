# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "With a tensor learning rate, SequentialLR's warm-up shrinks the rest of the schedule"
# issue = "https://github.com/pytorch/pytorch/issues/162359"
# device = "cpu"
# tags = ["eager", "wrong-result"]
# symptom = { exception = "AssertionError", message = "warm-up overwrote the base rate" }
# ///
import torch
from torch.optim.lr_scheduler import CosineAnnealingLR, LinearLR, SequentialLR


def rates(lr):
    optimizer = torch.optim.Adam([torch.zeros(1, requires_grad=True)], lr=lr)
    phases = [LinearLR(optimizer, 0.25, total_iters=2), CosineAnnealingLR(optimizer, T_max=4)]
    scheduler = SequentialLR(optimizer, phases, milestones=[2])
    seen = []
    for _ in range(5):
        seen.append(float(optimizer.param_groups[0]["lr"]))
        optimizer.step()
        scheduler.step()
    return torch.tensor(seen)


got, want = rates(torch.tensor(0.5)), rates(0.5)
assert torch.allclose(got, want), f"warm-up overwrote the base rate: {got} != {want}"

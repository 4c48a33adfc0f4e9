# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "ExponentialLR decays once too often when it resumes with last_epoch"
# issue = "https://github.com/pytorch/pytorch/issues/102261"
# device = "cpu"
# tags = ["eager", "wrong-result"]
# symptom = { exception = "AssertionError", message = "resuming decayed the rate again" }
# ///
import torch
from torch.optim.lr_scheduler import ExponentialLR

weights = [torch.zeros(1, requires_grad=True)]
optimizer = torch.optim.SGD(weights, lr=1.0)
scheduler = ExponentialLR(optimizer, gamma=0.5)
for _ in range(3):
    optimizer.step()
    scheduler.step()

restored = torch.optim.SGD(weights, lr=1.0)
restored.load_state_dict(optimizer.state_dict())
resumed = ExponentialLR(restored, gamma=0.5, last_epoch=2)
assert resumed.last_epoch == scheduler.last_epoch
got, want = restored.param_groups[0]["lr"], 0.5**3
assert got == want, f"resuming decayed the rate again: {got} != {want}"

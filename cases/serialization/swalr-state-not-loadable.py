# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "The state_dict of SWALR cannot be loaded with weights_only=True"
# issue = "https://github.com/pytorch/pytorch/issues/163105"
# device = "cpu"
# tags = ["serialization"]
# symptom = { exception = "UnpicklingError", pattern = 'Unsupported (class|global: GLOBAL) (\w+\.)?getattr' }
# ///
import torch
from torch.optim.swa_utils import SWALR


def make_scheduler():
    optimizer = torch.optim.SGD(torch.nn.Linear(2, 2).parameters(), lr=0.5)
    return SWALR(optimizer, swa_lr=0.05, anneal_epochs=4)


scheduler = make_scheduler()
scheduler.optimizer.step()
scheduler.step()
torch.save(scheduler.state_dict(), "scheduler.pt")

resumed = make_scheduler()
resumed.load_state_dict(torch.load("scheduler.pt", weights_only=True))
assert resumed.get_last_lr() == scheduler.get_last_lr()

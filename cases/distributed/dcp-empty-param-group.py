# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "set_optimizer_state_dict strips the settings of an empty parameter group"
# issue = "https://github.com/pytorch/pytorch/issues/143828"
# device = "cpu"
# tags = ["distributed"]
# symptom = { exception = "KeyError", message = "betas" }
# ///
import os

import torch
import torch.distributed as dist
from torch.distributed.checkpoint.state_dict import get_optimizer_state_dict, set_optimizer_state_dict

os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
model = torch.nn.Linear(2, 2)
# The second group is empty, as when a part of the model is frozen.
optimizer = torch.optim.AdamW([{"params": model.parameters()}, {"params": [], "lr": 0.5}])

state = get_optimizer_state_dict(model, optimizer)
set_optimizer_state_dict(model, optimizer, optim_state_dict=state)

model(torch.ones(2)).sum().backward()
optimizer.step()
assert optimizer.param_groups[1]["lr"] == 0.5
dist.destroy_process_group()

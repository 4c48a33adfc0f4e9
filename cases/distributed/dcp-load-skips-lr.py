# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "A distributed checkpoint does not restore the optimizer's learning rate"
# issue = "https://github.com/pytorch/pytorch/issues/129079"
# reported = "2.3.0"
# device = "cpu"
# tags = ["distributed", "wrong-result"]
# symptom = { exception = "AssertionError", message = "the checkpoint's learning rate was not restored" }
# ///
import os

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
from torch.distributed.checkpoint.state_dict import get_optimizer_state_dict, set_optimizer_state_dict

os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
model = torch.nn.Linear(2, 2)
saved = torch.optim.Adam(model.parameters(), lr=0.25)
dcp.save({"optimizer": get_optimizer_state_dict(model, saved)}, checkpoint_id="checkpoint")

resumed = torch.optim.Adam(model.parameters(), lr=0.5)
state = get_optimizer_state_dict(model, resumed)
dcp.load({"optimizer": state}, checkpoint_id="checkpoint")
set_optimizer_state_dict(model, resumed, optim_state_dict=state)
dist.destroy_process_group()

rate = resumed.param_groups[0]["lr"]
assert rate == 0.25, f"the checkpoint's learning rate was not restored: {rate}"

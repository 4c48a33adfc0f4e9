# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "ReduceLROnPlateau raises IndexError after add_param_group"
# issue = "https://github.com/pytorch/pytorch/issues/104361"
# device = "cpu"
# tags = ["eager"]
# symptom = { exception = "IndexError", message = "list index out of range" }
# ///
import torch

head, backbone = torch.nn.Linear(2, 1), torch.nn.Linear(2, 2)
optimizer = torch.optim.SGD(head.parameters(), lr=1.0)
scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, factor=0.5, patience=0)
optimizer.add_param_group({"params": backbone.parameters(), "lr": 0.5})

for loss in (1.0, 2.0):
    scheduler.step(loss)
assert [group["lr"] for group in optimizer.param_groups] == [0.5, 0.25]

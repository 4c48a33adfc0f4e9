# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "load_state_dict(assign=True) makes later loads of the same state_dict assign too"
# issue = "https://github.com/pytorch/pytorch/issues/188166"
# device = "cpu"
# tags = ["serialization", "wrong-result"]
# symptom = { exception = "AssertionError", message = "a plain load replaced the parameter after an earlier assign=True" }
# ///
import torch

checkpoint = torch.nn.Linear(2, 2).state_dict()
torch.nn.Linear(2, 2).load_state_dict(checkpoint, assign=True)

model = torch.nn.Linear(2, 2)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
model.load_state_dict(checkpoint)

assert torch.equal(model.weight, checkpoint["weight"])
optimized = optimizer.param_groups[0]["params"][0]
assert optimized is model.weight, "a plain load replaced the parameter after an earlier assign=True"

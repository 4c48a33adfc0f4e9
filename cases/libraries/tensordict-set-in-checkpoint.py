# /// script
# dependencies = ["torch", "tensordict"]
#
# [tool.repromatrix]
# title = "Replacing an entry of a TensorDict inside checkpoint crashes Dynamo"
# issue = "https://github.com/pytorch/tensordict/issues/1680"
# reported = "2.11.0"
# device = "cpu"
# tags = ["dynamo", "tensordict"]
# symptom = { exception = "RuntimeError", message = "does not belong to this Graph" }
# ///
import torch
from tensordict import TensorDict
from torch.utils.checkpoint import checkpoint


def block(values):
    fields = TensorDict({"kept": values + 1, "replaced": values + 2}, batch_size=values.shape)
    fields["replaced"] = values * 5
    return fields


def loss(values):
    fields = checkpoint(block, values, use_reentrant=False)
    return sum(field.sum() for field in fields.values())


values = torch.ones(3, requires_grad=True)
total = torch.compile(loss, backend="aot_eager")(values)
total.backward()
assert total.item() == 21
assert values.grad.tolist() == [6.0, 6.0, 6.0]

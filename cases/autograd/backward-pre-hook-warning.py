# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "A backward pre-hook triggers a warning about a hook that was never registered"
# issue = "https://github.com/pytorch/pytorch/issues/189093"
# device = "cpu"
# tags = ["autograd"]
# symptom = { warning = "UserWarning", message = "Full backward hook is firing" }
# ///
import torch

torch.manual_seed(0)
seen = []
layer = torch.nn.Linear(3, 2)
layer.register_full_backward_pre_hook(lambda module, grads: seen.append(grads[0]))

# As in most training loops, the batch itself needs no gradient.
layer(torch.ones(4, 3)).sum().backward()
assert len(seen) == 1
torch.testing.assert_close(seen[0], torch.ones(4, 2))

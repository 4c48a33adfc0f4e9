# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "A frozen EmbeddingBag fails an internal assertion with learned per_sample_weights"
# issue = "https://github.com/pytorch/pytorch/issues/136457"
# device = "cpu"
# tags = ["autograd"]
# symptom = { exception = "RuntimeError", message = "isDifferentiableType(variable.scalar_type())" }
# ///
import torch

table = torch.arange(8.0).reshape(4, 2)
bag = torch.nn.EmbeddingBag.from_pretrained(table, freeze=True, mode="sum")
tokens = torch.tensor([[0, 2], [1, 3]])
importance = torch.ones(2, 2, requires_grad=True)

pooled = bag(tokens, per_sample_weights=importance)
pooled.sum().backward()
torch.testing.assert_close(importance.grad, table[tokens].sum(dim=-1))

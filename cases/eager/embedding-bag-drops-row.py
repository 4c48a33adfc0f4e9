# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "EmbeddingBag with include_last_offset loses the last bag of a 2-D input"
# issue = "https://github.com/pytorch/pytorch/issues/167974"
# device = "cpu"
# tags = ["eager", "wrong-result"]
# symptom = { exception = "AssertionError", message = "the last bag is missing" }
# ///
import torch

table = torch.arange(12.0).reshape(6, 2)
bags = torch.nn.EmbeddingBag.from_pretrained(table, mode="sum", include_last_offset=True)
tokens = torch.tensor([[0, 1], [2, 3], [4, 5]])

pooled = bags(tokens)
assert len(pooled) == len(tokens), f"the last bag is missing: {pooled}"
torch.testing.assert_close(pooled, table[tokens].sum(dim=1))

# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "nested.narrow of two rows keeps the elements between the slices"
# issue = "https://github.com/pytorch/pytorch/issues/196708"
# device = "cpu"
# tags = ["eager", "wrong-result"]
# symptom = { exception = "AssertionError", message = "narrow kept unselected elements" }
# ///
import torch

padded = torch.tensor([[1.0, 2.0, 3.0], [0.0, 0.0, 4.0]])
starts, lengths = torch.tensor([0, 2]), torch.tensor([3, 1])

ragged = torch.nested.narrow(padded, 1, starts, lengths, layout=torch.jagged)
rows = [row.tolist() for row in ragged.unbind()]
assert rows == [[1.0, 2.0, 3.0], [4.0]], f"narrow kept unselected elements: {rows}"

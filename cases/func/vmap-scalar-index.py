# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "vmap cannot index a tensor with one integer for each sample"
# issue = "https://github.com/pytorch/pytorch/issues/124291"
# reported = "2.4.0a0"
# device = "cpu"
# tags = ["func"]
# symptom = { exception = "RuntimeError", message = "you're calling .item() on a Tensor" }
# ///
import torch

prices = torch.tensor([10.0, 20.0, 30.0])
look_up = torch.vmap(lambda choice: prices[choice])

# A row of indices for each sample works. A single index should too.
assert look_up(torch.tensor([[2], [0]])).tolist() == [[30.0], [10.0]]
assert look_up(torch.tensor([2, 0])).tolist() == [30.0, 10.0]

# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "broadcast on gloo writes to the wrong elements of a non-contiguous tensor"
# issue = "https://github.com/pytorch/pytorch/issues/192920"
# device = "cpu"
# tags = ["distributed", "wrong-result"]
# ranks = 2
# symptom = { exception = "AssertionError", message = "broadcast ignored the column's stride" }
# ///
import torch
import torch.distributed as dist

dist.init_process_group("gloo")
source = torch.tensor([[1, 2], [3, 4], [5, 6]])
table = source.clone() if dist.get_rank() == 0 else torch.zeros_like(source)
expected = table.clone()
expected[:, 0] = source[:, 0]

dist.broadcast(table[:, 0], src=0)
dist.barrier()
dist.destroy_process_group()
assert torch.equal(table, expected), f"broadcast ignored the column's stride: {table.tolist()}"

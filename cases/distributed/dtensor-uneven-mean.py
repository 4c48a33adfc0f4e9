# /// script
# dependencies = ["torch>=2.8"]
#
# [tool.repromatrix]
# title = "The mean of an unevenly sharded DTensor is wrong"
# issue = "https://github.com/pytorch/pytorch/issues/162692"
# reported = "2.8.0"
# device = "cpu"
# tags = ["distributed", "wrong-result"]
# ranks = 2
# symptom = { exception = "AssertionError", message = "the mean ignored the sizes of the shards" }
# ///
import torch
import torch.distributed as dist
from torch.distributed._tensor import Shard, distribute_tensor
from torch.distributed.device_mesh import init_device_mesh

dist.init_process_group("gloo")
mesh = init_device_mesh("cpu", (2,))

# One rank gets two values, and the other gets one.
values = torch.tensor([1.0, 2.0, 9.0])
mean = distribute_tensor(values, mesh, [Shard(0)]).mean().full_tensor().item()
dist.barrier()
dist.destroy_process_group()
assert mean == 4.0, f"the mean ignored the sizes of the shards: {mean}"

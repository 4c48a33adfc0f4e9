# /// script
# requires-python = ">=3.10,<3.13"
# dependencies = [
#     "torch",
#     "torch-xla2==0.0.1.dev202408141431",
#     "jax==0.4.30",
#     "jaxlib==0.4.30",
#     "absl-py",
#     "immutabledict",
#     "numpy<2",
# ]
#
# [tool.repromatrix]
# title = "Dynamo crashes on torch_xla2's JAX-backed tensor subclass"
# issue = "https://github.com/pytorch/xla/issues/7255"
# device = "cpu"
# tags = ["dynamo", "subclass"]
# symptom = { exception = "AssertionError", message = "expected FunctionType found" }
# ///
# A crash on `__torch_function__.__func__` comes before the JAX array is traced: it is not this bug.
import torch
import torch._dynamo
import torch_xla2
from torch_xla2.tensor import XLATensor2

torch._dynamo.config.traceable_tensor_subclasses.add(XLATensor2)


def passthrough_backend(graph_module, example_inputs):
    def run(*inputs):
        return graph_module(*inputs)

    return run


@torch.compile(backend=passthrough_backend)
def add(left, right):
    return torch.ops.aten.add(left, right)


env = torch_xla2.default_env()
total = add(env.to_xla(torch.ones(2, 3)), env.to_xla(torch.ones(2, 3)))
assert tuple(total.shape) == (2, 3)

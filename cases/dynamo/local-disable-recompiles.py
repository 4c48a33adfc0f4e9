# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "torch.compiler.disable on a nested function recompiles on each call"
# issue = "https://github.com/pytorch/pytorch/issues/157399"
# device = "cpu"
# tags = ["dynamo", "recompiles"]
# symptom = { exception = "RecompileError", message = "got deallocated" }
# ///
import torch

torch._dynamo.config.error_on_recompile = True


def outer(t):
    @torch.compiler.disable
    def untraced(u):
        return u.cos()

    return untraced(t)


fast = torch.compile(outer, backend="eager")
sample = torch.rand(5)
for _ in range(3):
    fast(sample)

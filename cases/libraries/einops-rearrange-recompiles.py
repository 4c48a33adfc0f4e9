# /// script
# dependencies = ["torch", "einops"]
#
# [tool.repromatrix]
# title = "einops.rearrange makes torch.compile recompile more than plain indexing"
# issue = "https://github.com/pytorch/pytorch/issues/157601"
# device = "any"
# tags = ["dynamo", "einops", "recompiles"]
# vary = { einops = ["0.8.1", "0.8.2"] }
# symptom = { exception = "AssertionError", message = "more graphs than the control" }
# ///
# Each new size recompiles by design, so only compiling more often than the control is the bug.
import torch
from einops import rearrange

device = "cuda" if torch.cuda.is_available() else "cpu"
dtype = torch.float16 if device == "cuda" else torch.float32
CHANNELS = 4


class WithRearrange(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.project = torch.nn.Linear(CHANNELS, 2 * CHANNELS)

    def forward(self, image, condition):
        scale, shift = rearrange(self.project(condition), "... c -> ... 1 1 c").chunk(2, dim=-1)
        return image * scale + shift


class WithIndexing(WithRearrange):
    def forward(self, image, condition):
        scale, shift = self.project(condition)[..., None, None, :].chunk(2, dim=-1)
        return image * scale + shift


def count_graphs(module):
    graphs = []

    def counting_backend(graph_module, example_inputs):
        graphs.append(graph_module)
        return graph_module.forward

    compiled = torch.compile(module.to(device, dtype), backend=counting_backend, dynamic=False)
    with torch.inference_mode():
        for size in (2, 2, 4, 4, 8, 8):
            image = torch.ones(1, size, size, CHANNELS, device=device, dtype=dtype)
            compiled(image, torch.ones(1, CHANNELS, device=device, dtype=dtype))
    return len(graphs)


with_einops, control = count_graphs(WithRearrange()), count_graphs(WithIndexing())
print(f"graphs: {with_einops} with rearrange, {control} with indexing")
assert with_einops <= control, (
    f"rearrange compiled more graphs than the control: {with_einops} > {control}"
)

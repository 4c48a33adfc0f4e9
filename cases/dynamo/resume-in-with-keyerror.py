# /// script
# requires-python = ">=3.11"
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "KeyError when resuming from two graph breaks inside with blocks"
# issue = "https://github.com/pytorch/pytorch/issues/162313"
# device = "cpu"
# tags = ["dynamo", "graph-break"]
# symptom = { exception = "KeyError", pattern = '^\d+$' }
# ///
import torch

settings = {"first_path": True}


def pipeline(t):
    t = t.sin()
    torch._dynamo.graph_break()
    t = t * 3
    if settings["first_path"]:
        with torch.no_grad():
            torch._dynamo.graph_break()
    else:
        with torch.no_grad():
            torch._dynamo.graph_break()
    return t - 1


fast = torch.compile(pipeline, backend="eager")
sample = torch.rand(2, 2)
for choice in (True, False):
    settings["first_path"] = choice
    torch.testing.assert_close(fast(sample), pipeline(sample))

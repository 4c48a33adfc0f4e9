# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "list.extend with a generator that reads the same list sees stale items"
# issue = "https://github.com/pytorch/pytorch/issues/133063"
# device = "cpu"
# tags = ["dynamo", "wrong-result"]
# symptom = { exception = "AssertionError", message = "the generator did not see the list grow" }
# ///
import torch


def chain(first):
    stages = [first]
    stages.extend(stages[-1] * 2 for _ in range(3))
    return torch.cat(stages)


got = torch.compile(chain, backend="eager")(torch.ones(1)).tolist()
assert got == [1, 2, 4, 8], f"the generator did not see the list grow: {got}"

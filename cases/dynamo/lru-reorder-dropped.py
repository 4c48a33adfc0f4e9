# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "OrderedDict.move_to_end in compiled code is lost"
# issue = "https://github.com/pytorch/pytorch/issues/198189"
# device = "cpu"
# tags = ["dynamo", "wrong-result"]
# symptom = { exception = "AssertionError", message = "move_to_end was not replayed" }
# ///
from collections import OrderedDict

import torch


def use_entry(t, recent):
    recent.move_to_end(10)
    return t * 2


def order_after(step):
    recent = OrderedDict([(10, "p"), (20, "q"), (30, "r")])
    step(torch.rand(2), recent)
    return torch.tensor(list(recent))


got, want = order_after(torch.compile(use_entry, backend="eager")), order_after(use_entry)
assert torch.equal(got, want), f"move_to_end was not replayed: {got} != {want}"

# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "Dynamo drops self when it traces a method under lru_cache"
# issue = "https://github.com/pytorch/pytorch/issues/155841"
# device = "cpu"
# tags = ["dynamo"]
# symptom = { pattern = '(?i)missing.*argument.*level' }
# ///
import functools

import torch


class Schedule:
    decay = 0.5

    @functools.lru_cache  # noqa: B019
    def rate(self, level):
        return self.decay**level


def damp(t):
    return t * Schedule().rate(2)


torch.manual_seed(0)
sample = torch.rand(3)
fast = torch.compile(damp, backend="eager", fullgraph=True)
torch.testing.assert_close(fast(sample), sample / 4)

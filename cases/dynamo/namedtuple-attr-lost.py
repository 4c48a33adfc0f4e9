# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "An attribute set on a namedtuple subclass in compiled code is lost"
# issue = "https://github.com/pytorch/pytorch/issues/161610"
# device = "cpu"
# tags = ["dynamo"]
# symptom = { exception = "AttributeError", message = "has no attribute 'weight'" }
# ///
from collections import namedtuple

import torch


class Sample(namedtuple("Sample", "data label")):
    pass


def annotate(sample):
    sample.weight = sample.data.sum()
    return sample


done = torch.compile(annotate, backend="eager")(Sample(torch.ones(3), torch.tensor(1)))
torch.testing.assert_close(done.weight, torch.tensor(3.0))

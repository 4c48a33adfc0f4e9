# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "Dynamo crashes on a property whose getter is native code"
# issue = "https://github.com/pytorch/xla/issues/7255"
# device = "cpu"
# tags = ["dynamo"]
# symptom = { exception = "AssertionError", message = "expected FunctionType found" }
# ///
# xla2-tensor-subclass without JAX: attrgetter stands in for a JAX array's native getter.
import operator

import torch


class Settings:
    stored_gain = 3
    gain = property(operator.attrgetter("stored_gain"))


@torch.compile(backend="eager")
def amplify(signal, settings):
    return signal * settings.gain


torch.testing.assert_close(amplify(torch.ones(2), Settings()), torch.full((2,), 3.0))

# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "LazyLinear keeps in_features=0 after it is loaded from a state_dict"
# issue = "https://github.com/pytorch/pytorch/issues/147389"
# reported = "2.5.1"
# device = "cpu"
# tags = ["serialization", "wrong-result"]
# symptom = { exception = "AssertionError", message = "the loaded lazy layer has the wrong in_features" }
# ///
import torch

torch.manual_seed(0)
trained = torch.nn.Linear(3, 5)
restored = torch.nn.LazyLinear(5)
restored.load_state_dict(trained.state_dict())

batch = torch.rand(2, 3)
torch.testing.assert_close(restored(batch), trained(batch))
assert restored.in_features == 3, f"the loaded lazy layer has the wrong in_features: {restored}"

# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "load_state_dict overlooks an unexpected key that extends a parameter's name"
# issue = "https://github.com/pytorch/pytorch/issues/123510"
# device = "cpu"
# tags = ["serialization", "missing-error"]
# symptom = { exception = "AssertionError", message = "the extra key went unnoticed" }
# ///
import torch

model = torch.nn.Sequential(torch.nn.Linear(2, 2))
checkpoint = model.state_dict()
checkpoint["0.weight.scale"] = torch.ones(2)

result = model.load_state_dict(checkpoint, strict=False)
assert result.unexpected_keys == ["0.weight.scale"], f"the extra key went unnoticed: {result}"
assert result.missing_keys == []

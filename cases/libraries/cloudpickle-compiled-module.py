# /// script
# dependencies = ["torch", "cloudpickle"]
#
# [tool.repromatrix]
# title = "cloudpickle cannot pickle a compiled module"
# issue = "https://github.com/pytorch/pytorch/issues/101107"
# reported = "2.0.0"
# device = "cpu"
# tags = ["serialization", "cloudpickle"]
# symptom = { exception = "TypeError", message = "cannot pickle 'ConfigModuleInstance' object" }
# ///
import cloudpickle
import torch

torch.manual_seed(0)
model = torch.nn.Linear(3, 2)
compiled = torch.compile(model, backend="eager")
restored = cloudpickle.loads(cloudpickle.dumps(compiled))

batch = torch.rand(4, 3)
torch.testing.assert_close(restored(batch), model(batch))

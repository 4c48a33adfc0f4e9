# /// script
# [tool.repromatrix]
# device = "cuda"
# symptom = { message = "the bug" }
# ///
import torch

assert torch.ones(2**28, device="cuda").sum().item() > 0, "the bug"

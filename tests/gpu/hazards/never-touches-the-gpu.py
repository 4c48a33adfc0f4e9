# /// script
# [tool.repromatrix]
# device = "cuda"
# symptom = { message = "the bug" }
# ///
import torch

assert torch.ones(2).sum().item() == 2, "the bug"

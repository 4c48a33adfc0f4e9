# /// script
# [tool.repromatrix]
# device = "cuda"
# symptom = { message = "device-side assert" }
# ///
import torch

torch.ones(2, device="cuda")[torch.tensor([5], device="cuda")].cpu()

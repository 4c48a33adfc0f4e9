# /// script
# [tool.repromatrix]
# device = "cuda"
# symptom = { exception = "RuntimeError", message = "CUDA" }
# ///
import torch

torch.empty(2**42, dtype=torch.uint8, device="cuda")

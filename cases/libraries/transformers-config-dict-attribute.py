# /// script
# dependencies = ["torch", "transformers==4.44.2"]
#
# [tool.repromatrix]
# title = "Dynamo fails on a transformers config attribute that is a dict"
# issue = "https://github.com/pytorch/pytorch/issues/135329"
# device = "cpu"
# tags = ["dynamo", "transformers"]
# symptom = { exception = "AssertionError", message = "Dict types must use ConstDictVariable" }
# ///
import torch
from transformers import GPT2Config


def keep_known_labels(logits, config):
    return logits[:, : len(config.id2label)].softmax(dim=-1)


config = GPT2Config(id2label={0: "no", 1: "yes"})
logits = torch.arange(8.0).reshape(2, 4)
compiled = torch.compile(keep_known_labels, backend="eager")
torch.testing.assert_close(compiled(logits, config), keep_known_labels(logits, config))

# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "Dynamo never finishes tracing a zip with an endless generator"
# issue = "https://github.com/pytorch/pytorch/issues/133879"
# device = "cpu"
# timeout = 30
# tags = ["dynamo", "hang"]
# symptom = { hang = true }
# ///
import torch


def alternating_signs():
    while True:
        yield 1
        yield -1


def alternating_sum(terms):
    total = 0
    for term, sign in zip(terms, alternating_signs()):
        total = total + sign * term
    return total


torch.manual_seed(0)
terms = [torch.rand(2) for _ in range(3)]
expected = alternating_sum(terms)
torch.testing.assert_close(torch.compile(alternating_sum, backend="eager")(terms), expected)

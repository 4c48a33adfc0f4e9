# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "log_prob of a batched mixture of binomials fails with a size mismatch"
# issue = "https://github.com/pytorch/pytorch/pull/151317"
# device = "cpu"
# tags = ["eager"]
# symptom = { exception = "RuntimeError", pattern = 'size of tensor a \(\d+\) must match the size of tensor b' }
# ///
import torch
from torch.distributions import Binomial, Categorical, MixtureSameFamily

shares = torch.tensor([[0.5, 0.5], [0.2, 0.8], [0.9, 0.1]])
coins = Binomial(6, torch.tensor([[0.1, 0.6], [0.3, 0.5], [0.4, 0.9]]))
heads = torch.tensor([1.0, 3.0, 5.0])

got = MixtureSameFamily(Categorical(shares), coins).log_prob(heads)
want = (shares * coins.log_prob(heads[:, None]).exp()).sum(dim=1).log()
torch.testing.assert_close(got, want)

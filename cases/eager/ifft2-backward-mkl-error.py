# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "The backward pass of a summed ifft2 fails with an MKL configuration error"
# issue = "https://github.com/pytorch/pytorch/issues/154477"
# reported = "2.7.0"
# device = "cpu"
# tags = ["eager"]
# symptom = { exception = "RuntimeError", message = "Inconsistent configuration parameters" }
# ///
import torch

spectrum = torch.ones(4, 5, requires_grad=True)
image = torch.fft.ifft2(spectrum)
image.sum().abs().backward()

# The sum of an image is its zero-frequency term.
want = torch.zeros(4, 5)
want[0, 0] = 1.0
torch.testing.assert_close(spectrum.grad, want)

# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "DataLoader ignores the __getitem__ of a Subset subclass"
# issue = "https://github.com/pytorch/pytorch/issues/163184"
# device = "cpu"
# tags = ["eager", "wrong-result"]
# symptom = { exception = "AssertionError", message = "the loader skipped __getitem__" }
# ///
from torch.utils.data import DataLoader, Subset


class Scaled(Subset):
    def __getitem__(self, index):
        return 10 * super().__getitem__(index)


# A refusal that asks for __getitems__ is a right answer too.
try:
    batch = next(iter(DataLoader(Scaled([1, 2, 3], [0, 2]), batch_size=2))).tolist()
except NotImplementedError as err:
    if "__getitems__" not in str(err):
        raise
else:
    assert batch == [10, 30], f"the loader skipped __getitem__: {batch}"

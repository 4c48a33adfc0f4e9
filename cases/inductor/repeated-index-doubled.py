# /// script
# dependencies = ["torch"]
#
# [tool.repromatrix]
# title = "Indexed += with a repeated index adds twice"
# issue = "https://github.com/pytorch/pytorch/issues/138908"
# device = "cpu"
# tags = ["inductor", "wrong-result"]
# symptom = { exception = "AssertionError", message = "a repeated index was applied twice" }
# ///
import torch


def double_rows(table, rows):
    rows = rows - 4
    table[rows] += table[rows]


rows = torch.full((1, 2), 5)
want = torch.arange(72.0).reshape(3, 24).clone()
got = want.clone()
double_rows(want, rows)
torch.compile(double_rows, dynamic=True)(got, rows)
assert torch.equal(got, want), f"a repeated index was applied twice: {got[1, :3]} != {want[1, :3]}"

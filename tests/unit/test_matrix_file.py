import pytest
from hypothesis import given
from hypothesis import strategies as st

from repromatrix.matrix.axes import parse_flags
from repromatrix.matrix.catalog import Catalog
from repromatrix.matrix.expand import expand, offline_cell_ids
from repromatrix.matrix.file import parse_matrix, read_matrix
from repromatrix.model.errors import InputError
from support.workspace import REPOSITORY


def expanded(text, profile=None, flags=None, **options):
    matrix = parse_matrix(text, "matrix.yaml", profile)
    matrix = matrix.with_flags(parse_flags({"torch": [], "python": [], "cuda": []} | (flags or {})))
    return expand(matrix, Catalog(), **{"own_python": "3.11"} | options)


def ids(*args, **kwargs):
    return [offer.cell.id.removeprefix("torch") for offer in expanded(*args, **kwargs).possible]


def test_unquoted_versions_keep_their_trailing_zero():
    assert ids("torch: [2.10]\npython: [3.10]") == ["2.10.0-py3.10-cpu"]


def test_a_minor_is_its_newest_patch_and_versions_sort_by_number():
    assert ids("torch: [2.10, 2.7.0, 2.9]") == [
        "2.7.0-py3.11-cpu",
        "2.9.1-py3.11-cpu",
        "2.10.0-py3.11-cpu",
    ]


def test_a_range_takes_the_newest_patch_that_it_admits():
    text = 'torch: [">=2.4,<2.5.1"]'
    assert [i[:5] for i in ids(text)] == ["2.4.1", "2.5.0"]
    assert [i[:5] for i in ids(text, all_patches=True)] == ["2.4.0", "2.4.1", "2.5.0"]


def test_default_cuda_is_each_releases_own_and_duplicates_merge():
    assert ids("torch: [2.7, 2.8]\ncuda: [default, 12.8, cu128]") == [
        "2.7.1-py3.11-cu126",
        "2.7.1-py3.11-cu128",
        "2.8.0-py3.11-cu128",
    ]


def test_exclude_matches_every_patch_and_include_comes_after_it():
    text = """
torch: [2.7.0, 2.7.1, 2.8]
python: [3.11, 3.13]
exclude: [{torch: 2.7, python: 3.13}, {torch: 2.8}]
include: [{torch: 2.8.0, python: 3.11, cuda: cpu}]
"""
    assert ids(text) == ["2.7.0-py3.11-cpu", "2.7.1-py3.11-cpu", "2.8.0-py3.11-cpu"]
    assert list(expanded(text).left_out) == [
        "torch2.7.0-py3.13-cpu",
        "torch2.7.1-py3.13-cpu",
        "torch2.8.0-py3.13-cpu",
    ]


def test_a_profile_replaces_whole_keys_and_a_flag_also_drops_include():
    text = "torch: [2.7]\npython: 3.12\ninclude: [{torch: 2.6}]\nprofiles: {new: {torch: [2.9]}}"
    assert ids(text, "new") == ["2.6.0-py3.12-cpu", "2.9.1-py3.12-cpu"]
    assert ids(text, "new", {"python": ["3.10"]}) == ["2.9.1-py3.10-cpu"]


def test_adjacent_comparisons_in_a_flag_form_one_range():
    found = ids("torch: 2.3", flags={"torch": [">=2.6,<2.8,2.10"]})
    assert [i.partition("-")[0] for i in found] == ["2.6.0", "2.7.1", "2.10.0"]


def test_impossible_combinations_are_left_out_with_the_reason():
    assert expanded("torch: 2.3\npython: [3.12, 3.13]").left_out == {
        "torch2.3.1-py3.12-cpu": "torch.compile refuses Python 3.12",
        "torch2.3.1-py3.13-cpu": "no wheel for Python 3.13",
    }


@pytest.mark.parametrize(("own", "chosen"), [("3.11", "3.11"), ("3.12", "3.12"), ("3.15", "3.13")])
def test_auto_is_the_nearest_python_that_suits_every_release(own, chosen):
    offers = expanded("torch: [2.7, 2.16]", own_python=own).possible
    assert [offer.cell.python for offer in offers] == [chosen, chosen]


def test_a_version_that_does_not_exist_is_a_problem_that_spares_the_rest():
    expansion = expanded("python: 3.11\ntorch: [2.8.3, 2.9]")
    assert [offer.cell.torch for offer in expansion.possible] == ["2.9.1"]
    assert expansion.problems == [
        "matrix.yaml:2: no torch release matches '2.8.3'. Choose from: 2.8.0."
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("torch: 2.8\npyhton: 3.11", "matrix.yaml:2: unknown key 'pyhton'. Did you mean 'python'?"),
        ("torch: 2.8\nprofiles:\n  a:\n    cdua: cpu", "matrix.yaml:4: unknown key 'cdua'"),
        ("torch: 2.8\nexclude: [{troch: 2.7}]", "Did you mean 'torch'?"),
        ("torch: 2.8\nexclude: [{}]", "an entry is empty"),
        ("torch: 2.8\ntorch: 2.9", "matrix.yaml:2: 'torch' appears twice"),
        ("torch: [>=2.8]", "quote ranges"),
        ("torch: [2.8]\npython: [3.1]", "matrix.yaml:2: '3.1' is not a Python"),
        ("torch: [2.8]\npython: [3.11.4]", "Write 3.11"),
        ("torch: [nightyl]", "'nightyl' is not a torch version"),
        ("torch: [2.8.0+cu128]", "on the cuda axis"),
        ("torch: [2.8]\ncuda: [gpu]", "'gpu' is not a CUDA build"),
        ("torch: []", "'torch' is empty"),
        ("torch: [[2.8]]", "expected a single value"),
        ("- 2.8", "expected `key: value` pairs"),
        ("# nothing", "empty"),
    ],
)
def test_a_mistake_is_named_with_its_line_and_fix(text, message):
    with pytest.raises(InputError) as error:
        parse_matrix(text, "matrix.yaml")
    assert message in str(error.value)


def test_an_unknown_profile_suggests_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'full'"):
        parse_matrix("torch: 2.8\nprofiles: {full: {}}", "matrix.yaml", "ful")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, encoding):
    path = tmp_path / "matrix.yaml"
    path.write_bytes("Torch: v2.10\r\nPython: 'py3.10'\r\nCUDA: [CPU]\r\n".encode(encoding))
    assert offline_cell_ids(read_matrix(path)) == ["torch2.10.0-py3.10-cpu"]


def test_an_oversized_file_is_refused(tmp_path):
    (tmp_path / "matrix.yaml").write_text("#" * 2_000_000)
    with pytest.raises(InputError, match="over the limit of 100 KB"):
        read_matrix(tmp_path / "matrix.yaml")


WORDS = "torch python cuda exclude include profiles 2.8 3.11 rc latest cpu &a *a - [ ] { } , : '"


@given(st.lists(st.sampled_from([*WORDS.split(), ": ", "\n", "\n  ", "torch: ", '">=2"'])))
def test_any_text_gives_cells_or_a_message_that_names_the_file(words):
    try:
        lines = [f"matrix.yaml {name}" for name in ids("".join(words))]
    except InputError as error:
        lines = [str(error)]
    assert all(line.startswith("matrix.yaml") for line in lines)


def test_the_full_profile_covers_every_minor_two_pythons_both_devices_and_nightly():
    listed = offline_cell_ids(read_matrix(REPOSITORY / "matrix.yaml", "full"))
    for minor in range(3, 17):
        assert any(i.startswith(f"torch2.{minor}.") and i.endswith("3.11-cpu") for i in listed)
    assert {"torch2.8.0-py3.12-cu128", "torchnightly-py3.11-cpu"} <= set(listed)

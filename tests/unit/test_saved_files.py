"""Requirements files, notebooks, reports and matrix files as people write and save them."""

import json

import pytest

from repromatrix.cases.block import find_block
from repromatrix.cases.requirements_file import read_requirements
from repromatrix.intake.draft import draft_case
from repromatrix.intake.magics import without_magics
from repromatrix.intake.sources import read_report
from repromatrix.matrix.file import parse_matrix
from repromatrix.model.errors import InputError

WHEEL = "https://host.test/a_b-1.0%2Bcpu-py3-none-any.whl"


def requirements(folder, text):
    path = folder / "needs.txt"
    path.write_text(text)
    return [*read_requirements(path)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# from D:\\wheels\\\na", ["a"]),
        ("a  # from D:\\wheels\\\nb", ["a", "b"]),
        ("a \\\n# why\nb", ["a", "b"]),
        ("a==1.\\\n2 \\\n  --hash=sha256:00 \\\n  --hash sha256:11\nb \\", ["a==1.2", "b"]),
        ("a --index-url https://host.test\nb\t-f wheels/\nc --pre", ["a", "b", "c"]),
        ("--index-url \\\n  https://host.test\n--no-binary :all:\n-i https://host.test", []),
        ('a; os_name == "posix" --config-settings k=v', ['a; os_name == "posix"']),
        ("a @ https://host.test/a.zip#sha256=00", ["a @ https://host.test/a.zip#sha256=00"]),
        (WHEEL, [f"a-b @ {WHEEL}"]),
        (
            "-e.\n-e '.[gpu]'\n--editable=lib -C k=v\n-e libs/a",
            [".", ".[gpu]", "./lib", "./libs/a"],
        ),
        ("libs/a\na-1-py3-none-any.whl", ["./libs/a", "./a-1-py3-none-any.whl"]),
        ("-e file:.\nfile:///libs/a%20b", [".", "/libs/a b"]),
        ("-e git+https://host.test/a@v1#egg=a", ["git+https://host.test/a@v1#egg=a"]),
    ],
)
def test_a_requirements_file_is_read_in_pips_format(tmp_path, text, expected):
    assert requirements(tmp_path, text) == expected


@pytest.mark.parametrize("line", ["-r sub/a", "-rsub/a", "--requirement=sub/a", '-r "sub/a" # why'])
def test_an_include_is_found_from_the_file_that_names_it(tmp_path, line):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/a").write_text("a\n-r b")
    (tmp_path / "sub/b").write_text("b\r\n", encoding="utf-16")
    assert requirements(tmp_path, f"{line}\nc") == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a \\\n --pre\nb \\\n c", r"needs\.txt:3: 'b  c' is not a requirement"),
        ("-e .[test,]", r"needs\.txt:1: .* has bad extras"),
        ("https://host.test/main.zip", r"needs\.txt:1: .* NAME @ URL"),
        ("-r needs.txt", "includes itself"),
        ("-r gone.txt", r"gone\.txt: No such file"),
    ],
)
def test_a_bad_requirements_file_is_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        requirements(tmp_path, text)


@pytest.mark.parametrize(
    "setup",
    [
        "!pip install torch \\\n    einops \\ \n    --upgrade",
        "%pip install torch\\\n  --upgrade",
        "pip3 install torch \\\n  --upgrade",
        "$ pip install torch \\\n  --upgrade",
        "!{sys.executable} -m pip install 'a; os_name == \"nt\"'",
        "!sudo apt-get update && CC=gcc pip install a 2>&1 | tail -1",
        "torch.sum??",
    ],
)
def test_a_line_that_only_sets_up_is_dropped_whole(setup):
    assert without_magics(f"{setup}\nx = 1 + \\\n  2") == "\nx = 1 + \\\n  2"


@pytest.mark.parametrize(
    "magic",
    ["!pip install a && python a.py", "!uv run a.py", "!TORCH_LOGS=x python a.py", "files = !ls"],
)
def test_a_command_that_the_repro_may_need_leaves_a_mark(magic):
    assert without_magics(magic) == f"pass  # Left out: {magic}"


def test_a_timed_call_may_span_lines():
    assert without_magics("%time f(x, \\\n    y)") == "f(x, y)  # %time"


def drafted(folder, text):
    path = folder / "report"
    path.write_text(text, encoding="utf-8")
    return draft_case(read_report(str(path), None)).case


@pytest.mark.parametrize(
    ("commands", "left_out"),
    [("# Set up\npip install \\\n a", []), ("pip install a\npython \\\n a.py", ["!python a.py"])],
)
def test_a_shell_cell_that_runs_something_leaves_a_mark(tmp_path, commands, left_out):
    sources = [f"%%bash\n{commands}", "import torch\nprint(torch.ones(1))"]
    cells = [{"cell_type": "code", "source": source} for source in sources]
    lines = drafted(tmp_path, json.dumps({"cells": cells})).source.split("\n")
    assert [line.partition("# Left out: ")[2] for line in lines if "Left out" in line] == left_out


@pytest.mark.parametrize(
    "copied",
    [lambda line: line.replace(" ", "\xa0"), "\x1b[32m{}\x1b[0m".format, "\u200b{}".format],
    ids=["non-breaking spaces", "colours", "zero-width spaces"],
)
def test_a_copied_report_gives_the_same_case(tmp_path, copied):
    lines = ["# Sums fail", "On torch 2.7.1:", "```python", "import torch", "torch.sum(1)", "```"]
    lines += ["```", "TypeError: sum() takes no number", "```"]
    case = drafted(tmp_path, "\n".join(map(copied, lines)))
    assert (case.title, case.reported) == ("Sums fail", "2.7.1")
    assert case.source == drafted(tmp_path, "\n".join(lines)).source


def test_a_matrix_file_may_have_non_breaking_spaces():
    text = "torch: [2.7, 2.8]\nexclude:\n  - torch: 2.7"
    assert parse_matrix(text.replace(" ", "\xa0"), "a") == parse_matrix(text, "a")


def test_an_invisible_fault_in_a_header_is_shown():
    with pytest.raises(InputError, match=r"a\.py:2: the script block breaks off at '#\\xa0x = 1'"):
        find_block("# /// script\n#\xa0x = 1\n# ///", "a.py")


def notebook_with(folder, output, cell_type="code"):
    source = "import torch\ntorch.sum(1)"
    cell = {"cell_type": cell_type, "execution_count": 1, "source": source, "outputs": [output]}
    path = folder / "bug.ipynb"
    path.write_text(json.dumps({"cells": [cell]}))
    return str(path)


def test_only_the_text_of_a_notebook_counts_against_the_limit_of_a_report(tmp_path):
    plot = {"output_type": "display_data", "data": {"image/png": "A" * 2_000_000}}
    assert "torch.sum(1)" in read_report(notebook_with(tmp_path, plot), None).text
    log = {"output_type": "stream", "text": "A" * 2_000_000}
    with pytest.raises(InputError, match="Clear the long outputs"):
        read_report(notebook_with(tmp_path, log), None)


def test_a_damaged_notebook_is_not_read_in_part_or_as_prose(tmp_path):
    path = notebook_with(tmp_path, {"output_type": "stream"}, cell_type="Code")
    with pytest.raises(InputError, match="not a valid notebook"):
        read_report(path, None)
    (tmp_path / "bug.ipynb").write_text("<html>\nimport torch\n</html>")
    with pytest.raises(InputError, match="not a valid notebook"):
        read_report(path, None)

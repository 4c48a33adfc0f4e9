"""`try`, from a folder with no project."""

import shlex
from pathlib import Path

import pytest

from support.actions import git
from support.workspace import FIXED_IN_2_11, own_package

pytestmark = pytest.mark.e2e

BUG = ("--message", "the bug")
ONE = ("--torch", "2.10", "--json")


@pytest.fixture
def folder(workspace, index):
    index.add_torch("2.10.0", "2.11.0")
    (workspace.folder / "cases").rmdir()
    return workspace


def follow(workspace, output):
    return workspace.cli(*shlex.split(output.out.rpartition("Next: repromatrix ")[2]))


def test_each_answer_ends_in_the_command_that_goes_further(folder, index):
    index.add_torch("2.9.1", "2.12.1", "2.13.0")
    index.add("einops", "1.0")
    folder.write("bug.py", f"import einops\n{FIXED_IN_2_11} + ' is back'")
    first = folder.cli("try", "bug.py", "--torch", "2.9,2.13")
    assert "It will download torch 2.9.1 and 2.13.0" in first.err
    assert "The script gets einops.\nScripts run on this machine with your rights" in first.err
    assert "No symptom is known" in first.out
    assert len((first.err + first.out).splitlines()) <= 20

    second = follow(folder, first)
    assert "Fixed after 2.9.1, by 2.13.0" in second.out
    assert "(from --exception and --message)" in second.out
    assert "It will download" not in second.err
    third = follow(folder, second)
    assert "Fixed in 2.11.0" in third.out
    assert Path(third.out.partition("Logs: ")[2].split("\n")[0]).exists()
    assert [path.name for path in folder.folder.iterdir()] == ["bug.py"]


def test_by_default_it_runs_the_reported_release_and_others_up_to_the_newest(folder, index):
    index.add_torch(*(f"2.{minor}.0" for minor in (8, 13, 15, 16)), "2.9.1", "2.12.1", "2.14.1")
    folder.write("bug.py", "import torch\nraise KeyError('as ever')")
    output = folder.cli("try", "bug.py", "--reported", "2.10.0.dev20260101", "--json")
    assert [r["torch"] for r in output.results("bug")] == ["2.10.0", "2.12.1", "2.14.1", "2.16.0"]
    assert "2.10.0 is tried in its place" in output.err


def test_a_script_that_only_prints_shows_its_differences_and_gets_its_inputs(folder):
    folder.write(
        "bug.py", "import os, sys, torch\nprint(sys.argv[1:], os.environ['A'], torch.release)"
    )
    arguments = ["try", "bug.py", "--torch", "2.10,2.11", "--env", "A"]
    output = folder.cli(*arguments, "--", "--size", "a b", A="one", status=1).out
    assert "nothing was checked" in output
    assert "  - ['--size', 'a b'] one (2, 10)\n  + ['--size', 'a b'] one (2, 11)" in output
    judged = folder.cli(*arguments, "--output", "two (2, 10)", "--", "--size", "a b", A="two")
    assert "Fixed in 2.11.0" in judged.out


def test_a_report_is_shown_and_runs_only_if_allowed_and_add_keeps_its_results(folder):
    shown = "torch.backends_used * (torch.release < (2, 11))"
    code = f"import torch\ntorch.compile(abs)(1)\nprint({shown})"
    folder.write("bug.md", f"# Wrong list\n```python\n{code}\n```")
    refused = folder.cli("try", "bug.md", "--torch", "2.10,2.11", status=2).err
    assert ("differs-from-eager = true" in refused, "pass --yes" in refused) == (True, True)
    assert not list(folder.cache.glob("builds/*"))

    tried = folder.cli("try", "bug.md", "--torch", "2.10,2.11", "--yes", "--markdown")
    assert tried.out.startswith("**Fixed in 2.11.0")
    assert tried.out.endswith("</details>\n")
    assert "Next: repromatrix add bug.md\n" in tried.err
    assert "Symptom: differs" in tried.out
    searched = folder.cli("bisect", "bug.md", "--torch", "2.10,2.11", "--yes", "--markdown")
    assert searched.out == tried.out
    assert "kept: 6 attempts" in folder.cli("add", "bug.md").out
    assert folder.cli("status", "--json").case("wrong-list")["summary"].startswith("Fixed in 2.11")
    assert folder.run("--torch", "2.10,2.11").attempts == 0


def test_a_cuda_script_is_offered_the_cpu_and_its_folder_goes_along(folder, index):
    index.add_torch("2.10.0", variant="cu128")
    (folder.folder / "bug").mkdir()
    folder.write("bug/model.py", "device = 'cuda'")
    folder.write("bug/size.txt", "cpu")
    check = "assert model.device != open('size.txt').read(), 'the bug'"
    folder.write("bug/repro.py", f"import model, torch\ntorch.ones(1, device='cuda')\n{check}")
    first = folder.cli("try", "bug", *BUG, "--torch", "2.10", status=1)
    assert "With the CPU in place of CUDA: reproduces on 2.10.0" in follow(folder, first).out
    assert "kept: 1 attempt" in folder.cli("add", "bug", *BUG).out
    (result,) = folder.run("--torch", "2.10", "--on-cpu", "--rerun").results("bug")
    assert (result["outcome"], result["on_cpu"], result["attempts"]) == ("reproduces", True, 2)


def test_the_next_command_never_reverses_the_verdict(folder):
    folder.write(
        "bug.py", "import sys, torch\nbug = torch.release < (2, 11)\nsys.exit(0 if bug else 1)"
    )
    first = folder.cli("try", "bug.py", "--torch", "2.10,2.11", "--reported", "2.11")
    assert "Fixed in 2.11.0" in follow(folder, first).out
    # The failure is the fix, which the reported version lacks.
    folder.write("bug.py", "import torch\nprint(torch.release)\n[1][torch.release[1] - 10]")
    assert (
        "Next" not in folder.cli("try", "bug.py", "--torch", "2.10,2.11", "--reported", "2.10").out
    )


def test_a_unittest_file_is_run_as_tests(folder):
    body = "class Ops(unittest.TestCase):\n    def test_it(self):\n        self.fail('the bug')"
    folder.write("bug.py", f"import unittest\n{body}")
    assert folder.cli("try", "bug.py", *BUG, *ONE).outcomes("bug") == ["reproduces"]


def test_the_stage_is_a_note_that_changes_no_outcome(folder):
    body = "import torch\ntorch.compile(abs)(1)\nassert torch.backends_used == ['eager'], 'the bug'"
    folder.write("bug.py", body)
    (result,) = folder.cli("try", "bug.py", *BUG, *ONE, "--stage").results("bug")
    assert (result["outcome"], result["attempts"], result["stage"]) == (
        "reproduces",
        1,
        'first fails in AOTAutograd (backend="aot_eager"); passes with eager',
    )


def test_a_failure_that_needs_no_compile_is_blamed_on_no_stage(folder):
    folder.write("bug.py", "import torch\ntorch.compile(abs)(1)\nassert False, 'the bug'")
    (result,) = folder.cli("try", "bug.py", *BUG, *ONE, "--stage").results("bug")
    assert result["stage"].startswith("no stage: it fails with those calls")


def test_a_given_hash_seed_holds_and_a_given_secret_is_not_stored(folder):
    check = "assert sys.flags.hash_randomization, 'the bug'"
    folder.write("bug.py", f"import os, sys\nprint(os.environ['MY_KEY'])\n{check}")
    variables = ["--env", "PYTHONHASHSEED=0", "--env", "MY_KEY=open-sesame"]
    assert folder.cli("try", "bug.py", *BUG, *ONE, *variables).outcomes("bug") == ["reproduces"]
    assert not any("open-sesame" in path.read_text() for path in folder.cache.rglob("*.jsonl"))


def test_own_code_is_keyed_on_its_content_or_commit(folder, index):
    def outcomes():
        vary = f"einx=1.0,.,git+{folder.folder.as_uri()}@main"
        results = folder.cli("try", "bug.py", *BUG, *ONE, "--vary", vary).results("bug")
        return {r["with"]["einx"]: (r["outcome"], r["attempts"]) for r in results}

    index.add("einx", "1.0")
    own_package(folder.folder, "einx", "__version__ = 'broken'")
    for command in (["init", "-b", "main"], ["add", "--all"], ["commit", "-m", "All"]):
        git(folder.folder, *command)
    folder.write("bug.py", "import einx\nassert einx.__version__ == 'mended', 'the bug'")
    broken = dict.fromkeys(["1.0", ".", "my project@main"], ("reproduces", 1))
    assert outcomes() == broken
    folder.write("einx.py", "__version__ = 'mended'")
    # The two that now disagree are repeated, and the third is not run again.
    assert outcomes() == broken | {".": ("passes", 3), "my project@main": ("reproduces", 3)}
    assert str(folder.folder) not in "".join(p.read_text() for p in folder.cache.rglob("*.jsonl"))


def test_another_copy_than_the_one_named_is_an_error(folder):
    own_package(folder.folder, "mine", "works = True", module="my_module")
    folder.write(
        "bug.py", f"import sys\nsys.path.insert(0, {str(folder.folder)!r})\nimport my_module"
    )
    (result,) = folder.cli("try", "bug.py", *ONE, "--with", ".", status=1).results("bug")
    assert (result["outcome"], "outside the cell" in result["reason"]) == ("error", True)


@pytest.mark.parametrize(
    ("source", "arguments", "message"),
    [
        ("import mystery", "", "imports mystery, which could come from any package"),
        ("def f(:", "", "bug.py:1: not valid Python"),
        (50_000_000, "", "over the limit of 1 MB"),
        ("import torch", "--with torch==2.8", "--with: torch is an axis"),
        ("import torch", "--with ./nowhere", "has no pyproject.toml"),
        ("import torch", "2.10 2.11", "'2.10' is one word too many"),
        ("import torch", "--with lost-1-py3-none-any.whl", "cannot be read as a wheel"),
        ("import torch", "--vary einx", "lacks a version"),
        ("import torch", "--env UNSET", "it is not set"),
        ("import torch", "--exception 'Key Error'", "is not a class name"),
    ],
)
def test_bad_input_is_refused_before_any_request(folder, index, source, arguments, message):
    folder.write("bug.py", source if isinstance(source, str) else "#" * source)
    assert message in folder.cli("try", "bug.py", *shlex.split(arguments), status=2).err
    assert index.requests == []


def test_a_range_takes_every_patch_when_asked(folder, index):
    index.add_torch("2.9.0", "2.9.1")
    folder.write("bug.py", "import torch\nassert torch")
    output = folder.cli("try", "bug.py", "--torch", ">=2.9,<2.10", "--all-patches", "--json")
    assert [result["torch"] for result in output.results("bug")] == ["2.9.0", "2.9.1"]


def test_a_change_is_left_unconfirmed_when_asked(folder):
    folder.write("bug.py", FIXED_IN_2_11)
    output = folder.cli("try", "bug.py", *BUG, "--torch", "2.10,2.11", "--no-confirm", "--json")
    assert [result["attempts"] for result in output.results("bug")] == [1, 1]
    assert "unconfirmed" in output.case("bug")["summary"]

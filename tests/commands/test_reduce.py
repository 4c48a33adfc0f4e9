"""`reduce`, on projects that fail on a stand-in for torch."""

import signal

import pytest

from support.wheels import STANDIN
from support.workspace import own_package

pytestmark = pytest.mark.e2e

BUGGY = """
def pad(values, mode):
    if release < (2, 11) and mode == "wrap" and len(values) > 1:
        raise RuntimeError("cannot wrap")
    if release < (2, 11) and mode == "xml" and "xml.dom" in __import__("sys").modules:
        raise RuntimeError("cannot pad beside xml.dom")
    if mode == "warn":
        __import__("warnings").warn("a long row" if len(values) > 1 else "a short row")
    return values
"""
BOTH = ("--torch", "2.10,2.11")
PROJECT = {
    "train.py": """
import argparse, json, pathlib
import einops
import net.layers as layers
from net import Model

def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--mode", default="zeros")
    options = parser.parse_args()
    settings = json.loads((pathlib.Path(__file__).parent / "settings.json").read_text())
    model = Model(options.mode)
    for step in range(settings["steps"]):
        print(model.forward(layers.batch(step)), einops.__version__)

if __name__ == "__main__":
    main()
""",
    "settings.json": '{"steps": 3}',
    "net/__init__.py": "from .model import Model",
    "net/model.py": """
from . import layers

class Model:
    def __init__(self, mode):
        self.padding = layers.Padding(mode)

    def forward(self, values):
        return sum(self.padding.forward(values))

    def never_called(self):
        return 1
""",
    "net/layers.py": """
import torch as t

def batch(step):
    return [step, step]

class Padding:
    def __init__(self, mode):
        self.mode = mode

    def forward(self, values):
        return t.pad(values, self.mode)
""",
}


@pytest.fixture
def folder(workspace, index):
    code = (STANDIN / "__init__.py").read_text() + BUGGY
    index.add_torch("2.10.0", "2.11.0", extra={"torch/__init__.py": code})
    (workspace.folder / "cases").rmdir()
    return workspace


def saved(folder):
    return (folder.folder / "repro.py").read_text()


def test_a_project_becomes_one_small_file_on_the_versions_that_try_found(folder, index):
    index.add("einops", "1.0")
    (folder.folder / "net").mkdir()
    for name, text in PROJECT.items():
        folder.write(name, text)
    assert "as in --torch" in folder.cli("reduce", "train.py", status=2).err
    tried = folder.cli("try", ".", *BOTH, "--no-confirm", "--markdown", "--", "--mode", "wrap")
    assert "Next: repromatrix reduce . -- --mode wrap" in tried.err
    # As `> report.md` does, before the command starts.
    folder.write("report.md", "")
    output = folder.cli("reduce", "train.py", "--", "--mode", "wrap")

    assert saved(folder).splitlines() == [
        "# /// script",
        '# dependencies = ["torch==2.10.0"]',
        "# ///",
        "import torch as t",
        "t.pad([0, 0], 'wrap')",
    ]
    assert "fork" not in output.err
    for part in ("Fixed in 2.11.0", "RuntimeError: cannot wrap", saved(folder), "version: 2.10.0"):
        assert part in output.out
    assert "Name a new file" in folder.cli("reduce", "train.py", *BOTH, status=2).err


def test_a_warning_that_a_fork_hides_is_reduced_in_fresh_processes_and_keeps_its_words(folder):
    body = "import sys\nis_first = 'torch' not in sys.modules\nimport torch\nprint(1)\n"
    folder.write("bug.py", body + "torch.pad([0, 0], 'warn' * is_first)")
    output = folder.cli("reduce", "bug.py", "--torch", "2.10", "--warning", "UserWarning")
    assert "A fork does not show the bug" in output.err
    assert "With one version, only the fingerprint" in output.err
    assert saved(folder).endswith("import torch\ntorch.pad([0, 0], 'warn')\n")


def test_an_import_that_only_a_fork_can_do_without_is_kept(folder):
    folder.write("bug.py", "import torch\nimport xml.dom\nprint(1)\ntorch.pad(0, 'xml')")
    output = folder.cli("reduce", "bug.py", *BOTH)
    assert "A fork hid an error" in output.err
    assert saved(folder).endswith("import xml.dom\ntorch.pad(0, 'xml')\n")
    assert "Fixed in 2.11.0" in output.out


def test_no_candidate_removes_a_folder_that_the_original_spared(folder, tmp_path):
    (tmp_path / "victim").mkdir()
    (tmp_path / "victim/notes").write_text("mine")
    body = f"""
import os, shutil, torch
output = {str(tmp_path / "victim")!r}
output = "out"
os.makedirs(output, exist_ok=True)
os.system("rm -rf " + output)
shutil.rmtree(output, ignore_errors=True)
torch.pad(output, "wrap")
"""
    folder.write("bug.py", body)
    folder.cli("reduce", "bug.py", *BOTH)
    assert (tmp_path / "victim/notes").read_text() == "mine"
    assert "rm" not in saved(folder)


def test_ctrl_c_leaves_a_confirmed_script_that_brings_its_data(folder, tmp_path):
    folder.write("mode.txt", "wrap")
    folder.write("bug.py", "import torch\ntorch.pad('ab', open('mode.txt').read())")
    with folder.start("reduce", "bug.py", *BOTH) as process:
        next(line for line in process.stderr if "Confirmed and saved" in line)
        process.send_signal(signal.SIGINT)
        assert "Error logs" in process.stdout.read()
    assert process.returncode == 130
    assert "write_bytes(b'wrap')" in saved(folder)


def test_with_one_version_the_scripts_own_check_stays_and_its_package_is_folded_in(folder):
    own_package(
        folder.folder / "lib", "lib", "import torch\ndef new():\n    return torch.release > (2, 10)"
    )
    folder.write(
        "bug.py", "from lib import new\nprint(1)\nif not new():\n    raise KeyError('old')"
    )
    folder.cli("reduce", "bug.py", "--torch", "2.10", "--with", "./lib")
    assert '["torch==2.10.0"]' in saved(folder)
    assert saved(folder).endswith("if not torch.release > (2, 10):\n    raise KeyError('old')\n")

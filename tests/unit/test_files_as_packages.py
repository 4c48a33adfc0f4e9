"""The name of a file is never taken for a package of the index."""

from pathlib import Path

import pytest

from repromatrix.cases.load import parse_case
from repromatrix.cases.overrides import Overrides
from repromatrix.commands.packages import with_packages
from repromatrix.commands.training_case import training_case
from repromatrix.model.errors import InputError
from support.wheels import wheel
from support.workspace import script

FILES = ["model.py", "TYPO.PY", " typo.py ", "typo.py[a]", "typo.py>=1", "data.json", "near.pt"]
PACKAGES = ["ruamel.yaml", "model-py", "folder", "tool>=0", "a.py @ https://host.test/a.py"]


@pytest.fixture
def repro(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "folder").mkdir()
    for name in ("model.py", "data.json", "tool", "folder/near.pt"):
        (tmp_path / name).touch()
    return tmp_path / "folder/repro.py"


def given_options(repro, **options):
    return with_packages(parse_case("pass", "repro", str(repro)), Overrides(**options), repro)


def given_header(repro, *dependencies, settings=""):
    return parse_case(script("pass", settings, dependencies), "repro", str(repro))


@pytest.mark.parametrize("word", FILES)
def test_a_file_is_refused_as_an_option_and_in_a_header(repro, word):
    with pytest.raises(InputError, match=r"^--with: .* names a file"):
        given_options(repro, requirements=(word,))
    with pytest.raises(InputError, match=r"repro\.py.* dependencies: .* names a file"):
        given_header(repro, word)


@pytest.mark.parametrize("word", PACKAGES)
def test_a_package_is_still_a_package(repro, word):
    assert given_options(repro, requirements=(word,)).dependencies == (word,)
    assert given_header(repro, word).dependencies == (word,)


@pytest.mark.parametrize("word", ["typo.Py", "data.json"])
def test_a_file_cannot_be_varied(repro, word):
    with pytest.raises(InputError, match=r"^--vary: .* names a file"):
        given_options(repro, vary=(f"{word}=1,2",))
    with pytest.raises(InputError, match="names a file"):
        given_header(repro, settings=f'vary = {{ "{word}" = ["1"] }}')


@pytest.mark.parametrize(("word", "spelling"), [("model.py", "model-py"), ("tool", "tool>=0")])
def test_the_refusal_says_how_to_name_the_package(repro, word, spelling):
    with pytest.raises(InputError, match=f"write '{spelling}'"):
        given_options(repro, requirements=(word,))


@pytest.mark.parametrize("form", ["./{0.name}[gpu,test]", "lib[gpu,test] @ file://{}"])
def test_a_local_package_keeps_its_extras(repro, form, monkeypatch, tmp_path):
    monkeypatch.setenv("REPROMATRIX_CACHE_DIR", str(tmp_path / "cache"))
    name, data = wheel("lib", "1.0", {"lib.py": ""})
    Path(name).write_bytes(data)
    (needed,) = given_options(repro, requirements=(form.format(Path(name).resolve()),)).dependencies
    assert needed.startswith("lib[gpu,test] @ ./own/")


def test_a_training_script_gets_the_extras_of_its_own_project(repro):
    Path("requirements.txt").write_text("-e .[fast]\n")
    Path("pyproject.toml").write_text('[project.optional-dependencies]\nfast = ["a"]\nslow = ["b"]')
    Path("model.py").write_text("pass")
    case, _ = training_case(Path("model.py"), Overrides(), (), Path("reports"))
    assert case.dependencies == ("a",)


def test_add_writes_no_case_that_depends_on_a_file(workspace):
    workspace.write("repro.py", "import torch\nassert torch.ones(1)\n")
    assert "names a file" in workspace.cli("add", "repro.py", "--with", "model.py", status=2).err
    assert not list(workspace.folder.glob("cases/*"))

"""The cache of judgements saves time, and never changes an answer."""

import shutil
from pathlib import Path

import pytest

from repromatrix.runner import judgements
from repromatrix.runner.project import Project
from repromatrix.verdicts import judge
from repromatrix.verdicts.assess import Assessor

FIXTURE = Path(__file__).parents[1] / "fixtures/format-1"
MODEL = "eager-then-compile-rank"


class Folder:
    def __init__(self, root, judged):
        self.root, self.judged = root, judged
        self.case = root / f"cases/{MODEL}.py"
        (self.results,) = root.glob("results/*/torch2.8.0-py3.11-cpu.jsonl")

    def assess(self):
        """Checks the verdicts against uncached ones, and returns the cases that were judged."""
        project = Project.open(self.root / "cases", self.root, [])
        self.judged.clear()
        verdicts = project.verdicts()
        judged = set(self.judged)
        plain = Assessor(project.corpus.cases, project.store.records, judge.judge.__wrapped__)
        # Equality ignores a signature's description.
        assert repr(verdicts) == repr([plain.verdict(verdict.case) for verdict in verdicts])
        return judged

    def cache_file(self):
        (path,) = self.root.glob("cache/judgements/*")
        return path


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name in ("cases", "results"):
        shutil.copytree(FIXTURE / name, tmp_path / name)
    # It has a pattern.
    (tmp_path / "cases/dataloader-worker.py").unlink()
    judged, real = [], judge._judge

    def counted(observation, case, criterion):
        judged.append(case.id)
        return real(observation, case, criterion)

    monkeypatch.setenv("REPROMATRIX_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(judge, "_judge", counted)
    monkeypatch.setattr(judgements, "WORTH_SAVING", 1)
    folder = Folder(tmp_path, judged)
    assert MODEL in folder.assess()
    return folder


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_a_second_command_judges_nothing(folder):
    assert folder.assess() == set()


def test_an_edited_symptom_is_judged_again(folder):
    edit(folder.case, "tuple index", "list index")
    assert folder.assess() == {MODEL}
    assert folder.assess() == set()


def test_a_workaround_is_judged_again_when_the_symptom_of_its_bug_changes(folder):
    edit(folder.case, "symptom = ", 'workaround-for = "native-property-getter"\n# # ')
    folder.assess()
    edit(folder.root / "cases/native-property-getter.py", "symptom = ", "symptom = {exit = 3} # ")
    assert MODEL in folder.assess()


@pytest.mark.parametrize(
    ("old", "new"),
    [("tuple index", "other index"), ("Traceback", "No space left on device"), ('"id"', '"id')],
)
def test_an_edited_or_damaged_file_is_judged_again(folder, old, new):
    edit(folder.results, old, new)
    assert (MODEL in folder.assess()) == (new != '"id')


def test_other_judging_code_judges_again(folder, monkeypatch):
    package = shutil.copytree(judgements._PACKAGE, folder.root / "package")
    monkeypatch.setattr(judgements, "_PACKAGE", package)
    assert folder.assess() == set()
    edit(package / "verdicts/faults.py", "a disk filled up", "a disk is full")
    assert MODEL in folder.assess()


def test_a_pattern_is_never_remembered_since_matching_has_a_time_limit(folder):
    edit(folder.case, "message =", "pattern =")
    folder.assess()
    judge.judge.cache_clear()
    assert folder.assess() == {MODEL}


@pytest.mark.parametrize(
    "corrupt", [lambda b: b"", lambda b: b[:-9], lambda b: b.replace(b"passes", b"flaky ")]
)
def test_a_corrupt_cache_is_replaced(folder, corrupt):
    folder.cache_file().write_bytes(corrupt(folder.cache_file().read_bytes()))
    assert MODEL in folder.assess()
    assert folder.assess() == set()


def test_a_cache_that_cannot_be_written_is_done_without(folder):
    shutil.rmtree(folder.root / "cache")
    (folder.root / "cache").touch()
    assert MODEL in folder.assess()
    assert MODEL in folder.assess()


def test_what_nothing_needs_any_more_is_dropped(folder):
    before = folder.cache_file().stat().st_size
    for path in folder.root.glob("results/*/torch2.16*"):
        path.unlink()
    edit(folder.case, "tuple index", "list index")
    folder.assess()
    assert folder.cache_file().stat().st_size < before

"""A report shares its folder with the user's files, and touches only its own."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from repromatrix.model.errors import InputError
from repromatrix.report.site import ReportContents, write_report
from support.records import series, verdict_of
from support.workspace import FIXED_IN_2_11, REPOSITORY

BY_HAND = {
    "index.html": "<!doctype html><title>Guide · repromatrix</title>",
    "upgrade.html": "",
    "summary.md": "## On 2.8.0: my notes",
    "junit.xml": '<?xml version="1.0"?>\n<testsuites name="pytest tests"/>',
    "status.json": '{"format": 1, "healthy": true}',
    "status.schema.json": '{"$schema": "a", "title": "mine"}',
    "pages/bug.html": "mine",
    "badges/bug.svg": '<svg role="img" aria-label="coverage: 90%"/>',
    "releases/2.8.0.html": "mine",
    "pages": "mine",
}


def report(folder, history="2.7.1:RRR 2.8.0:PPP"):
    write_report(folder, ReportContents([verdict_of(series(history) if history else [])]))


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("name", BY_HAND)
def test_a_folder_with_a_file_in_the_way_is_refused_untouched(tmp_path, name):
    put(tmp_path / name, BY_HAND[name])
    before = contents(tmp_path)
    with pytest.raises(InputError, match=f"{name}: .* --reports"):
        report(tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(("name", "target"), [("index.html", "nothing"), ("pages", ".")])
def test_a_link_is_neither_replaced_nor_followed(tmp_path, name, target):
    (tmp_path / name).symlink_to(target)
    with pytest.raises(InputError, match=name):
        report(tmp_path)
    assert os.listdir(tmp_path) == [name]


def test_other_files_stay_even_if_they_are_copies_of_ours(tmp_path):
    report(tmp_path)
    mine = ["pages/guide.html", "badges/ci.svg", "releases/1.0.html", ".abcdefgh.tmp"]
    for name in mine:
        put(tmp_path / name, "mine")
        os.utime(tmp_path / name, (0, 0))
    copies = {"pages/bug.html": "pages/old.html", "releases/2.8.0.html": "releases/kept.html"}
    for name, copy in copies.items():
        shutil.copy(tmp_path / name, tmp_path / copy)
    report(tmp_path, "")
    assert all((tmp_path / name).exists() for name in [*mine, *copies.values()])
    assert not (tmp_path / "releases/2.8.0.html").exists()


def test_a_report_of_the_released_version_is_updated(tmp_path):
    folder = tmp_path / "old"
    shutil.copytree(
        REPOSITORY / "reports/example", folder, ignore=shutil.ignore_patterns("results")
    )
    report(folder)
    assert sorted(path.name for path in folder.glob("[pb]*/*")) == ["bug.html", "bug.svg"]
    assert not (folder / "releases/2.16.0.html").exists()


def test_a_report_that_was_killed_half_way_is_finished(tmp_path):
    report(tmp_path, "")
    for name in ("index.html", "status.json"):
        (tmp_path / name).unlink()
    draft = tmp_path / "pages/.repromatrix-draft-0123abcd"
    draft.touch()
    os.utime(draft, (0, 0))
    report(tmp_path)
    assert (tmp_path / "index.html").exists()
    assert not draft.exists()


def test_reports_written_at_once_refuse_nothing(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(report, [tmp_path] * 8, ["2.7.1:RRR 2.8.0:PPP", "2.9.0:R"] * 4))
    assert (tmp_path / "index.html").read_text().rstrip().endswith("</html>")


@pytest.mark.parametrize("command", [["run"], ["try", "cases/bug.py"], ["bisect", "bug"]])
def test_a_command_is_refused_before_it_measures(workspace, index, command):
    index.add_torch("2.10.0", "2.11.0")
    workspace.case("bug", FIXED_IN_2_11)
    put(workspace.folder / "docs/index.html", "mine")
    output = workspace.cli(*command, "--torch", "2.10,2.11", "--reports", "docs", status=2)
    assert "docs/index.html" in output.err
    assert (os.listdir(workspace.folder / "docs"), index.installed_torches()) == (
        ["index.html"],
        [],
    )

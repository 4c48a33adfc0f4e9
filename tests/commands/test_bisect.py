"""`bisect` and `run --exact`, against a served index."""

import math
import re

import pytest

from support.wheels import commit_of
from support.workspace import FIXED_IN_2_11

pytestmark = pytest.mark.e2e

RELEASES = ["2.9.0", "2.9.1", "2.10.0", "2.11.0", "2.12.0", "2.12.1", "2.13.0", "2.14.0", "2.14.1"]
# No nightly was built on the 4th and the 5th.
NIGHTLIES = [f"2.17.0.dev202612{day:02}" for day in (1, 2, 3, 6, 7, 8)]


def bug_in(*versions):
    return f"import torch\nassert torch.__version__.split('+')[0] not in {versions}, 'the bug'"


def sides(output):
    return [(c["before"], c["after"], c["exact"], c["confirmed"]) for c in output.changes("bug")]


def test_the_exact_patch_is_found_with_few_installs_and_then_reused(workspace, index):
    index.add_torch(*RELEASES)
    workspace.case("bug", bug_in(*RELEASES[5:]))
    output = workspace.cli("bisect", "bug", "--torch", "2.9.0,2.14", "--json")
    assert sides(output) == [("2.12.0", "2.12.1", True, True)]
    assert re.search(r"(?m)^\[1/\d+, about \d+ s left\] ", output.err)
    installed = index.installed_torches()
    assert len(installed) <= math.ceil(math.log2(len(RELEASES))) + 2
    assert sorted(output.document["searches"][0]["untested"] + installed) == sorted(RELEASES)

    stored = sorted(workspace.folder.rglob("*.jsonl"))
    again = workspace.cli("bisect", "cases/bug.py", "--torch", ">=2.9,<2.15").out
    assert "Regressed in 2.12.1" in again
    assert "compare/v2.12.0...v2.12.1" in again
    assert "all before 2.9.0 or after 2.14.1" in again
    assert sorted(workspace.folder.rglob("*.jsonl")) == stored


def test_ends_that_agree_are_swept_and_an_inconclusive_release_leaves_a_range(workspace, index):
    index.add_torch(*RELEASES[1:6])
    workspace.case("bug", bug_in("2.10.0") + "\n{}[1] if torch.release == (2, 11) else None")
    output = workspace.cli("bisect", "bug", "--torch", "2.9..2.12", "--json")
    assert sides(output) == [("2.9.1", "2.10.0", True, True), ("2.10.0", "2.12.0", False, True)]


def test_a_nightly_is_found_across_a_gap_with_its_commits(workspace, index, github):
    index.add_torch("2.16.0")
    index.add_torch(*NIGHTLIES, channel="nightly")
    workspace.case("bug", bug_in(*NIGHTLIES[3:]))
    for version, source in zip(NIGHTLIES[2:4], "ab", strict=True):
        commit = {"commit": {"message": f"2026-12-01 nightly release ({source * 40})"}}
        github.answers[f"commits/{commit_of(version)}"] = (200, commit, {})
    output = workspace.cli("bisect", "bug", "--torch", "2.16,nightly", "--json")
    assert sides(output) == [(*NIGHTLIES[2:4], True, True)]
    assert f"/compare/{'a' * 40}...{'b' * 40}" in output.err

    github.answers.clear()
    index.files = {path: data for path, data in index.files.items() if NIGHTLIES[2] not in path}
    later = workspace.cli("bisect", "bug", "--torch", f"{NIGHTLIES[2]},nightly").out
    assert "commits/main?since=2026-12-03&until=2026-12-06" in later


def test_a_candidate_is_an_end(workspace, index):
    index.add_torch("2.15.0", "2.16.0")
    index.add_torch("2.17.0", channel="test")
    workspace.case("bug", bug_in("2.17.0"))
    output = workspace.cli("bisect", "bug", "--torch", "2.15,rc", "--json")
    assert sides(output) == [("2.16.0", "2.17.0rc", True, True)]
    assert output.case("bug")["status"] == "regressed-in-prerelease"


def test_run_exact_narrows_each_change_and_burdens_no_other_case(workspace, index):
    index.add_torch(*RELEASES[2:6])
    workspace.case("bug", bug_in(*RELEASES[4:]))
    workspace.case("other", "import torch")
    output = workspace.run("--torch", "2.10,2.12", "--exact")
    assert sides(output) == [("2.11.0", "2.12.0", True, True)]
    assert [result["attempts"] for result in output.results("bug")] == [1, 3, 3, 1]
    assert [result["torch"] for result in output.results("other")] == ["2.10.0", "2.12.1"]


@pytest.mark.parametrize(
    ("ends", "message"),
    [
        ("2.11,2.10", "the range is reversed. Write the older first: 2.10.0,2.11.0"),
        (">=2.11,<2.10", "Is the range reversed?"),
        ("2.10", "Write two ends"),
        ("2.17.0.dev20260101,nightly", f"has left the index, which now has {NIGHTLIES[0]} to"),
    ],
)
def test_a_bad_range_is_refused_before_any_install(workspace, index, ends, message):
    index.add_torch("2.10.0", "2.11.0")
    index.add_torch(*NIGHTLIES[:2], channel="nightly")
    workspace.case("bug", FIXED_IN_2_11)
    assert message in workspace.cli("bisect", "bug", "--torch", ends, status=2).err
    assert not index.installed_torches()

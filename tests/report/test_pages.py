"""The HTML as it is written. test_browser.py drives it."""

import getpass
import os
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from repromatrix import privacy
from repromatrix.model.version import TorchVersion
from repromatrix.report.details import compare_link, traceback_of
from repromatrix.report.labels import label_of
from repromatrix.report.markdown import comment
from repromatrix.report.rerun import folder_options, what_is_missing
from repromatrix.report.site import ReportContents, write_report
from support.records import make_case, observe, raising, results_of, series, verdict_of
from support.sample import HOSTILE, NIGHTLY
from support.workspace import SYMPTOM


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.ids, self.words = [], [], [], []
        self.feed(path.read_text())
        self.text = " ".join("".join(self.words).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name == "href" and tag == "a"]
        self.ids += [value for name, value in attributes if name == "id"]

    def handle_data(self, data):
        if self.cdata_elem is None:
            self.words.append(data)


def test_every_link_leads_to_a_file_and_anchor_or_is_https(site):
    pages = {path: Page(path) for path in site.rglob("*.html")}
    for path, page in pages.items():
        assert len(page.ids) == len(set(page.ids)), path
        for link in map(urlsplit, page.links):
            if link.scheme != "https":
                target = (path.parent / unquote(link.path or path.name)).resolve()
                assert (link.scheme, target.is_file()) == ("", True), (path, link)
                assert site in target.parents
                assert not link.fragment or link.fragment in pages[target].ids, (path, link)


def test_the_overview_leads_with_the_newest_release_and_has_a_section_for_each_count(site):
    text = Page(site / "index.html").text
    order = [
        "On 2.16.0: 2 still broken, 2 fixed, 4 unknown",
        "were not measured",
        "Since the previous run",
        "still broken regressed",
        "Workaround: works on 2.16.0, where regressed reproduces; still needed.",
        "fixed Rank changes",
        "unknown flaky",
    ]
    places = [text.index(words) for words in order]
    assert places == sorted(places)


def test_a_case_page_has_the_evidence_for_its_change(site):
    page = Page(site / "pages/regressed.html")
    for words in (
        "2.9 to 2.15 not tested",
        "2.8.0 passes in 3 of 3 attempts",
        "2.16.0-py3.11-cpu 3 of 3",
        "another failure KeyError: something else",
        'File "a.py", line 1',
        "repromatrix run --case=regressed --cell torch2.16.0-py3.11-cpu --backend local --rerun",
    ):
        assert words in page.text
    assert "https://github.com/pytorch/pytorch/compare/v2.8.0...v2.16.0" in page.links


def test_an_excerpt_keeps_the_error_between_long_frames_and_a_long_message():
    frames = '  File "a.py", line 1, in f\n    f()\n' * 40
    log = f"Traceback (most recent call last):\n{frames}KeyError: the error\n" + "graph\n" * 90
    excerpt = traceback_of(series("2.8.0:R", log=log)[0])
    assert "    f()\nKeyError: the error\ngraph" in excerpt
    assert excerpt.count("\n") < 25


def test_the_comments_table_runs_from_the_first_to_the_last_version_that_was_tried():
    text = comment(verdict_of(series("2.5.1:N 2.7.1:R 2.9.0:P 2.11.0:N")))
    rows = [line.split(" | ")[1] for line in text.split("\n") if line.startswith("| ")]
    assert rows == ["torch", "2.7.1", "2.8", "2.9.0"]


def test_the_comment_has_the_error_the_workarounds_the_library_and_a_key():
    bug = make_case(dependencies=["einx"])
    way = make_case("workaround-for = 'bug'\ntitle = 'Import @torch first'", name="way")
    error, packages = raising("AssertionError", "the bug\n```\nmore"), (("einx", "0.4.3"),)
    records = [observe("2.8.0", error, bug, packages=packages), *series("2.8.0:P", case=way)]
    results = results_of(records, bug, [way])
    text = comment(results.verdict(bug), [results.verdict(way)])
    for part in (
        "On 2.8.0, with einx 0.4.3:\n\n````text\nAssertionError: the bug\n```\nmore\n````",
        "| CPU, Python 3.11 | 2.8.0, with einx 0.4.3 |",
        "Key: ✗ the symptom showed.",
        "- Import @\u2060torch first. Workaround: was seen to work on 2.8.0",
    ):
        assert part in text


@pytest.mark.parametrize(
    ("settings", "results", "missing", "options"),
    [
        (SYMPTOM, "", "no result", " --torch '>=2.3'"),
        (SYMPTOM, "2.8.0:E", "set-up failed", ""),
        (SYMPTOM, "2.8.0:D", "never with its symptom", ""),
        (SYMPTOM, "2.8.0:P", "Others may", " --torch '>=2.3' --all-patches"),
        (f"{SYMPTOM}\nreported = '2.7.1'", "2.8.0:P", "run on 2.7.1", " --torch 2.7.1,latest"),
        ("", "2.8.0:D", "Add a `symptom`", ""),
    ],
)
def test_a_case_with_no_verdict_says_what_is_missing(settings, results, missing, options):
    case = make_case(settings)
    words, command = what_is_missing(verdict_of(series(results, case=case), case), "")
    assert (missing in words, command) == (True, f"repromatrix run --case=bug{options}")


def test_commands_name_only_the_folders_that_are_not_the_usual_ones():
    assert folder_options(Path("cases"), Path.cwd() / "reports") == ""
    assert folder_options(Path("my bugs"), Path("/out")) == "--cases 'my bugs' --reports /out"


def test_a_release_page_keeps_exact_changes_from_inexact_ones(site):
    assert "Fixed in 2.8.0✗→✓Rank" in Page(site / "releases/2.8.0.html").text
    assert "Regressed by 2.16.0, or earlier" in Page(site / "releases/2.16.0.html").text


def test_a_release_is_compared_with_the_release_before_it_and_not_with_its_nightlies(tmp_path):
    records = series("2.10.0:PPP 2.11.0.dev20260101:RRR 2.11.0:RRR")
    write_report(tmp_path, ReportContents([verdict_of(records)]))
    assert "Regressed in 2.11.0" in Page(tmp_path / "releases/2.11.0.html").text
    assert "Measured: breaks 1" in Page(tmp_path / "upgrade.html").text


def test_a_fix_that_another_machine_contradicts_is_not_counted_or_offered(tmp_path):
    records = series("2.7.1:RRR 2.8.0:RRR", gpu="T4") + series("2.8.0:PPP", gpu="H100")
    write_report(tmp_path, ReportContents([verdict_of(records)]))
    assert "On 2.8.0: 1 still broken" in Page(tmp_path / "index.html").text
    assert "fixes 0" in Page(tmp_path / "upgrade.html").text
    assert "torch>=" not in Page(tmp_path / "pages/bug.html").text
    assert ">open<" in (tmp_path / "badges/bug.svg").read_text()


def test_a_badge_names_the_latest_fix_of_any_device():
    records = series("2.7.1:RRR 2.8.0:PPP 2.9.1:P") + series("2.9.1:RRR 2.10.0:PPP", cuda="cu128")
    assert label_of(verdict_of(records)) == "fixed in 2.10.0"


@pytest.mark.parametrize(
    ("before", "after", "path"),
    [
        ("2.16.0", "2.17.0rc", "compare/v2.16.0...release/2.17"),
        ("2.17.0.dev20261218", NIGHTLY, "commits/main?since=2026-12-18&until=2026-12-20"),
        ("2.16.0", "2.17.0a0+git1", None),
    ],
)
def test_upstream_links(before, after, path):
    link = compare_link(TorchVersion(before), TorchVersion(after))
    assert link == (path and f"https://github.com/pytorch/pytorch/{path}")


def test_a_strangers_text_stays_text(site):
    pages = [Page(path) for path in site.rglob("*.html")]
    assert sum(HOSTILE in page.text for page in pages) > 3
    assert not any("img" in page.tags or "\x1b" in page.text or "\0" in page.text for page in pages)


def test_a_huge_log_is_cut(tmp_path):
    write_report(tmp_path, ReportContents([verdict_of(series("2.8.0:R", log="x" * 10**7))]))
    assert (tmp_path / "pages/bug.html").stat().st_size < 100_000


def test_nothing_published_names_the_hosts_home_user_or_secrets(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {"HOME": "/home/zelda", "CI_TOKEN": "t0ps3cret-value"})
    monkeypatch.setattr(getpass, "getuser", lambda: "zelda")
    caches = (privacy.secrets._secrets, privacy._paths)
    for cached in caches:
        cached.cache_clear()
    leak = "/home/zelda/a /data/zelda/b https://u:p@ss@host.test/?token=abc t0ps3cret-value"
    case = make_case(
        "issue = 'https://github.com/zelda/a/issues/1'", "rows = 'https://a.test/?sort_key=size'"
    )
    try:
        records = [observe("2.8.0", raising("KeyError", leak), case, log=leak)]
        write_report(tmp_path, ReportContents([verdict_of(records, case)], [leak]))
    finally:
        for cached in caches:
            cached.cache_clear()
    text = "".join(path.read_text() for path in tmp_path.rglob("*.*"))
    assert "~/a /data/<user>/b https://***@host.test/?token=*** ***" in text
    assert "https://github.com/zelda/a/issues/1" in text
    # The script is shown as it was written, so that a copy of it runs.
    assert "?sort_key=size" in (tmp_path / "pages/bug.html").read_text()
    for secret in ("home/zelda", "data/zelda", "p@ss", "=abc", "t0ps3cret"):
        assert secret not in text


def test_an_empty_store_gives_pages_that_say_what_to_run(tmp_path):
    write_report(tmp_path, ReportContents([verdict_of([])]))
    assert "Nothing has been measured" in Page(tmp_path / "index.html").text
    for name in ("index.html", "upgrade.html"):
        assert "nox -s matrix" in Page(tmp_path / name).text


def test_the_pages_of_a_removed_case_go(tmp_path, findings):
    write_report(tmp_path, findings)
    write_report(tmp_path, ReportContents([verdict_of([])]))
    assert sorted(path.name for path in tmp_path.glob("*/*")) == ["bug.html", "bug.svg"]

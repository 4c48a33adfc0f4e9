from dataclasses import replace

import pytest

from repromatrix.analysis.news import news_since
from repromatrix.report.news import baseline_of
from support.records import series, verdict_of


@pytest.mark.parametrize(
    ("known", "added", "raised"),
    [
        ("2.7.1:P", "2.8.0:R", {"regression", "change"}),
        ("2.7.1:R", "2.8.0:P", {"change"}),
        ("2.7.1:P 2.8.0:R", "2.9.1:R", set()),
        ("2.7.1:P 2.10.0:R", "2.8.0:R", set()),
        ("2.7.1:P 2.8.0:R 2.9.1:P", "2.10.0:R", {"regression", "change"}),
        ("", "2.8.0:R", set()),
        ("2.10.0:P 2.11.0.dev20260101:R", "2.11.0:R", {"regression", "change"}),
        ("2.10.0:R 2.11.0.dev20260101:P", "2.11.0:P", {"change"}),
        ("2.7.1:P", "2.8.0:RP", {"change"}),
        (f"2.7.1:{'P' * 20}", f"2.8.0:{'RP' * 10}", {"regression", "change"}),
        ("2.7.1:P 2.8.0:RP", f"2.7.1:{'P' * 19} 2.8.0:{'RP' * 9}", {"regression", "change"}),
        ("2.9.0:R 2.9.1:P", "2.10.0.dev20251001:R", {"change"}),
        ("2.9.0:R 2.9.1:P 2.10.0.dev20251001:R", "2.10.0.dev20251002:R", set()),
        ("2.7.1:R 2.8.0:P", "2.8.0:R", {"regression", "change"}),
        ("2.7.1:P 2.8.0:RP", "2.8.0:R", set()),
        ("2.7.1:P", "2.8.0:D", {"change"}),
        ("2.7.1:P 2.8.0:D", "2.9.1:D", set()),
        ("2.7.1:P", "2.8.0:E", {"error"}),
        ("2.8.0:P", "2.8.0:E", {"error"}),
        ("2.8.0:E", "2.8.0:E", set()),
    ],
)
def test_only_what_the_baseline_lacked_is_news(known, added, raised):
    before = series(known)
    news = news_since(baseline_of([verdict_of(before)]), [verdict_of(before + series(added))])
    assert {kind for item in news for kind in item.kinds} == raised


def test_a_known_fix_is_no_news_on_another_python_or_when_an_older_version_is_measured():
    before = series("2.7.1:RRR 2.8.0:PPP")
    added = series("2.7.1:RRR 2.8.0:PPP", python="3.12") + series("2.7.0:R")
    assert news_since(baseline_of([verdict_of(before)]), [verdict_of(before + added)]) == []


def test_a_store_with_two_platforms_has_no_news_against_itself():
    (ours,), (theirs,) = series("2.9.0:R"), series("2.9.0:P")
    host = replace(theirs.conditions.host, platform="macos-arm64")
    verdicts = [
        verdict_of([ours, replace(theirs, conditions=replace(theirs.conditions, host=host))])
    ]
    assert news_since(baseline_of(verdicts), verdicts) == []

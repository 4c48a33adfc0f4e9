"""Writes the report: its pages, and its files for machines."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from packaging.version import Version

from repromatrix.analysis.news import News
from repromatrix.analysis.offers import Offers
from repromatrix.analysis.verdict import Verdict
from repromatrix.lookup.index import build_index
from repromatrix.model.verdict import MEASURED, Status
from repromatrix.model.version import TorchVersion
from repromatrix.report import markdown, overview, releases, search
from repromatrix.report.cells import applicable
from repromatrix.report.document import as_json, status_document
from repromatrix.report.files import write_files
from repromatrix.report.junit import junit
from repromatrix.report.labels import (
    at_odds_with_upstream,
    bugs,
    by_urgency,
    file_stem,
    newest_measured,
)
from repromatrix.report.schema import status_schema
from repromatrix.report.strips import columns_for, fewer_versions, notable_versions
from repromatrix.report.summary import summarise
from repromatrix.report.templating import render

_MAX_COLUMNS_ON_A_PHONE = 22


@dataclass(frozen=True)
class ReportContents:
    verdicts: list[Verdict]
    # What could not be read or done.
    problems: list[str] = field(default_factory=list)
    # What the last run with new results changed. It is None if that was the first run.
    news: list[News] | None = None
    # What a command needs to find these cases and results, as in "--cases bugs". None for
    # the script of a `try`, which `run` cannot find.
    folder_options: str | None = ""


def write_report(folder: Path, contents: ReportContents) -> Path:
    write_files(folder, [verdict.case.id for verdict in contents.verdicts], _files(contents))
    return folder / "index.html"


def pages_of(verdicts: list[Verdict], folder_options: str | None = "") -> Iterator[tuple[str, str]]:
    """What an overview links to, apart from the files that hold every verdict."""
    # A library's versions, in a search along it, get no pages and no moves.
    versions = [one for one in notable_versions(verdicts) if isinstance(one, TorchVersion)]
    offers = Offers(bugs(verdicts), versions)
    yield from _case_files(verdicts, versions, offers, folder_options)
    yield from _release_pages(verdicts, versions, offers)
    yield "upgrade.html", _upgrade_page(verdicts, versions, offers)
    yield "status.schema.json", as_json(status_schema())


def _files(contents: ReportContents) -> Iterator[tuple[str, str]]:
    verdicts = by_urgency(contents.verdicts)
    yield from pages_of(verdicts, contents.folder_options)
    yield "status.json", as_json(status_document(contents.verdicts, contents.problems))
    yield "junit.xml", junit(contents.verdicts)
    yield "summary.md", markdown.summary(verdicts, contents.news or (), contents.problems)
    # Last, so that the overview never links to a page that is not there yet.
    yield "index.html", _overview(contents, verdicts)


def _case_files(
    verdicts: list[Verdict], versions: list[TorchVersion], offers: Offers, options: str | None
) -> Iterator[tuple[str, str]]:
    workarounds = defaultdict(list)
    for verdict in verdicts:
        workarounds[verdict.case.workaround_for].append(verdict)
    for verdict in verdicts:
        case, stem = verdict.case, file_stem(verdict.case.id)
        page = render(
            "case.html",
            verdict=verdict,
            offers=offers,
            workarounds=workarounds[case.id],
            has_page=set(versions),
            options=options,
        )
        yield f"pages/{stem}.html", page
        yield f"badges/{stem}.svg", render("badge.svg", verdict=verdict)


def _release_pages(
    verdicts: list[Verdict], versions: list[TorchVersion], offers: Offers
) -> Iterator[tuple[str, str]]:
    changes = releases.changes_by_release(verdicts)
    for number, version in enumerate(versions):
        page = render(
            "release.html",
            version=version,
            older=releases.previous_version(versions, version),
            newer=next(iter(versions[number + 1 :]), None),
            changes=changes[version],
            bugs=bugs(verdicts),
            offers=offers,
        )
        yield f"releases/{file_stem(version)}.html", page


def _upgrade_page(verdicts: list[Verdict], versions: list[TorchVersion], offers: Offers) -> str:
    newest = newest_measured(verdicts)
    start = end = ""
    if len(versions) > 1:
        end = newest if newest and newest in versions[1:] else versions[-1]
        start = releases.previous_version(versions, end) or ""
    return render(
        "upgrade.html", bugs=bugs(verdicts), versions=versions, start=start, end=end, offers=offers
    )


def _overview(contents: ReportContents, verdicts: list[Verdict]) -> str:
    versions = notable_versions(verdicts)
    results = [result for verdict in verdicts for result in applicable(verdict)]
    timelines = [timeline for verdict in verdicts for timeline in verdict.timelines]
    pythons = sorted({timeline.python for timeline in timelines}, key=Version)
    # A case may need a device that it has never had.
    devices = {one.device for one in timelines} | {one.case.device for one in verdicts} - {"any"}
    headlines, rows = overview.views_of(verdicts, pythons, sorted(devices))
    statuses = {(row.verdict.bug or row.verdict).status for some in rows.values() for row in some}
    # The counts are of the newest release, so they leave these out.
    upcoming = [one for one in bugs(verdicts) if one.status is Status.REGRESSED_IN_PRERELEASE]
    return render(
        "index.html",
        contents=contents,
        verdicts=verdicts,
        newest=newest_measured(verdicts),
        notices={"Regressed in a pre-release": upcoming} | at_odds_with_upstream(verdicts),
        headlines=headlines,
        rows=rows,
        index=search.search_data(build_index(verdicts, summarise)),
        total=len(results),
        unmeasured=sum(result.outcome not in MEASURED for result in results),
        last_time=max((one.attempts[-1].time for one in results if one.attempts), default=""),
        columns=columns_for(versions),
        on_phones=fewer_versions(versions, _MAX_COLUMNS_ON_A_PHONE),
        filters={
            "status": {one: one.replace("-", " ") for one in Status if one in statuses},
            "tag": {tag: tag for tag in sorted({t for one in verdicts for t in one.case.tags})},
            "compile": {"yes": "Uses it", "no": "Does not use it"},
            "device": {device: overview.DEVICE_NAMES[device] for device in sorted(devices)},
            "python": {python: python for python in pythons},
        },
    )

"""Verdicts as GitHub Markdown: a summary of all cases, and a comment for one upstream issue."""

import re
from collections.abc import Iterable
from urllib.parse import quote

from repromatrix.analysis.news import News
from repromatrix.analysis.verdict import Verdict
from repromatrix.model.text import printable
from repromatrix.model.verdict import MEASURED
from repromatrix.privacy import publishable
from repromatrix.report.answer import symptom_line
from repromatrix.report.labels import (
    at_odds_with_upstream,
    by_urgency,
    describe_timeline,
    label_of,
    newest_measured,
    stage_lines,
    tally,
)
from repromatrix.report.news import describe_news
from repromatrix.report.strips import spans_of
from repromatrix.report.summary import summarise

_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$!]")
# GitHub makes mentions, references, emoji and links of these even when they are escaped.
_AUTOMATIC = re.compile(r"[@#]|:(?=\S)|(?<=www)\.|(?<=GH)-", re.IGNORECASE)
_WORD_JOINER = "\u2060"
# A job summary may be 1 MiB, and a comment 65,536 characters.
_MAX_SUMMARY_BYTES = 900_000
_MAX_SCRIPT_IN_COMMENT = 30_000
_MAX_LISTED = 100


def as_text(text: str) -> str:
    line = _MARKUP.sub(r"\\\g<0>", " ".join(publishable(text).split()))
    return _AUTOMATIC.sub(rf"\g<0>{_WORD_JOINER}", line)


def summary(verdicts: list[Verdict], news: Iterable[News], problems: Iterable[str]) -> str:
    newest = newest_measured(verdicts)
    counts = ", ".join(tally(verdicts, newest).values()) if newest else ""
    heading = f"On {as_text(newest)}: {counts or 'no bugs'}" if newest else "Nothing was measured"
    lines = [f"## {heading}", ""]
    lines += _list("Problems", list(map(as_text, problems)))
    lines += _list(
        "News", [f"**{as_text(item.case)}**: {as_text(describe_news(item))}" for item in news]
    )
    for title, found in at_odds_with_upstream(verdicts).items():
        lines += _list(title, list(map(_title, found)))
    lines += ["| Case | Status | Verdict |", "|---|---|---|"]
    size = sum(len(line.encode()) for line in lines)
    for number, verdict in enumerate(by_urgency(verdicts)):
        cells = (_title(verdict), as_text(label_of(verdict)), as_text(summarise(verdict)))
        lines.append(f"| {' | '.join(cells)} |")
        size += len(lines[-1].encode())
        if size > _MAX_SUMMARY_BYTES:
            lines[-1] = f"\nThe report has {len(verdicts) - number} more cases."
            break
    return "\n".join(lines) + "\n"


def _list(title: str, items: list[str]) -> list[str]:
    rest = [f"and {len(items) - _MAX_LISTED} more"] if len(items) > _MAX_LISTED else []
    shown = [f"- {item[:1000]}" for item in items[:_MAX_LISTED] + rest]
    return [f"### {title}", "", *shown, ""] if items else []


def _title(verdict: Verdict) -> str:
    case = verdict.case
    title = as_text((case.title or case.id)[:300])
    link = quote(publishable(case.issue), safe=":/?#&=%+")
    return f"{title} ([issue]({link}))" if case.issue else title


def comment(verdict: Verdict) -> str:
    lines = [f"**{as_text(summarise(verdict))}**", ""]
    measured = [one for one in verdict.timelines if any(p.outcome in MEASURED for p in one.points)]
    if measured:
        lines += ["| Where | torch | Outcome |", "|---|---|---|"]
    for timeline in measured:
        where = as_text(describe_timeline(timeline, verdict))
        for span in spans_of(timeline, verdict):
            outcome = f"{span.symbol} {span.words}"
            lines.append(f"| {where} | {as_text(span.versions)} | {as_text(outcome)} |")
            where = ""
    if verdict.criterion.is_known:
        lines += ["", as_text(symptom_line(verdict))]
    lines += [text for line in stage_lines(verdict) for text in ("", f"{as_text(line)}.")]
    times = [attempt.time for result in verdict.results for attempt in result.attempts]
    if times:
        lines += [
            "",
            f"Measured by repromatrix in fresh processes, last on {as_text(max(times)[:10])}.",
        ]
    source = printable(verdict.case.source).rstrip()
    if len(source) <= _MAX_SCRIPT_IN_COMMENT:
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", source))])
        lines += ["", "<details><summary>Script</summary>", "", f"{fence}python", source, fence]
        lines += ["", "</details>"]
    return "\n".join(lines) + "\n"

"""Verdicts as GitHub Markdown: a summary of all cases, and a comment for one upstream issue."""

import re
from collections.abc import Iterable, Sequence
from urllib.parse import quote

from repromatrix.analysis.news import News
from repromatrix.analysis.verdict import Verdict
from repromatrix.model.case import Case, package_name
from repromatrix.model.text import listing, printable
from repromatrix.model.verdict import MEASURED, SHOWS_BUG, Outcome, Result
from repromatrix.privacy import publishable
from repromatrix.privacy.secrets import hide_secrets
from repromatrix.report.answer import cost_lines, symptom_line
from repromatrix.report.details import error_of
from repromatrix.report.labels import (
    MEANINGS,
    SYMBOLS,
    at_odds_with_upstream,
    by_urgency,
    describe_timeline,
    label_of,
    newest_measured,
    stage_lines,
    tally,
)
from repromatrix.report.news import describe_news
from repromatrix.report.strips import first_to_last, spans_of
from repromatrix.report.summary import summarise

_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$!]")
# GitHub makes mentions, references, emoji and links of these even when they are escaped.
_AUTOMATIC = re.compile(r"[@#]|:(?=\S)|(?<=www)\.|(?<=GH)-", re.IGNORECASE)
_WORD_JOINER = "\u2060"
# A job summary may be 1 MiB, and a comment 65,536 characters.
_MAX_SUMMARY_BYTES = 900_000
_MAX_SCRIPT_IN_COMMENT = 30_000
_MAX_LISTED = 100
_MAX_WORKAROUNDS = 10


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


def _name(verdict: Verdict) -> str:
    return as_text((verdict.case.title or verdict.case.id)[:300])


def _title(verdict: Verdict) -> str:
    case, title = verdict.case, _name(verdict)
    link = quote(publishable(case.issue), safe=":/?#&=%+")
    return f"{title} ([issue]({link}))" if case.issue else title


def comment(verdict: Verdict, workarounds: Iterable[Verdict] = ()) -> str:
    lines = findings(verdict, workarounds)
    if script := fenced_script(verdict.case):
        lines += ["", "<details><summary>Script</summary>", "", *script, "", "</details>"]
    return "\n".join(lines) + "\n"


def fenced_script(case: Case) -> list[str]:
    """Empty if it is too long for a comment."""
    source = hide_secrets(printable(case.source)).rstrip()
    return fenced(source, "python") if len(source) <= _MAX_SCRIPT_IN_COMMENT else []


def findings(verdict: Verdict, workarounds: Iterable[Verdict] = ()) -> list[str]:
    lines = [f"**{as_text(summarise(verdict))}**", "", *_error(verdict)]
    measured = [one for one in verdict.timelines if any(p.outcome in MEASURED for p in one.points)]
    if measured:
        lines += [
            f"| Where | {as_text(measured[0].points[0].version.package)} | Outcome |",
            "|---|---|---|",
        ]
    marks = set()
    for timeline in measured:
        where, spans = as_text(describe_timeline(timeline, verdict)), spans_of(timeline, verdict)
        ran = [n for n, one in enumerate(spans) if one.results and one.words != "not run"]
        for span in spans[ran[0] : ran[-1] + 1]:
            versions = as_text(span.versions + _libraries(span.results, verdict))
            lines.append(f"| {where} | {versions} | {as_text(f'{span.symbol} {span.words}')} |")
            where = ""
            marks.add(span.symbol)
    key = [f"{SYMBOLS[one]} {MEANINGS[one].lower()}" for one in Outcome if SYMBOLS[one] in marks]
    lines += ["", f"Key: {as_text('; '.join(key))}."] if key else []
    if verdict.criterion.is_known:
        lines += ["", as_text(symptom_line(verdict))]
    tried = [f"- {_name(one)}. {as_text(summarise(one))}" for one in workarounds]
    lines += ["", "Workarounds:", "", *tried[:_MAX_WORKAROUNDS]] if tried else []
    for line in (*cost_lines(verdict), *stage_lines(verdict)):
        lines += ["", f"{as_text(line)}."]
    times = [attempt.time for result in verdict.results for attempt in result.attempts]
    if times:
        lines += [
            "",
            f"Measured by repromatrix in fresh processes, last on {as_text(max(times)[:10])}.",
        ]
    return lines


def _error(verdict: Verdict) -> list[str]:
    """Shows the error as the newest version that has the bug gives it."""
    shown = [result for result in verdict.results if result.outcome in SHOWS_BUG]
    if not shown:
        return []
    error = fenced(publishable(error_of(shown[-1])), "text")
    return [f"On {as_text(shown[-1].version + _libraries(shown[-1:], verdict))}:", "", *error, ""]


def _libraries(results: Sequence[Result], verdict: Verdict) -> str:
    """The versions of the case's dependencies that gave these results, less those that vary."""
    installed = [dict(one.conditions.packages) for one in results if one.attempts]
    varied = {package_name(name) for one in results for name, _ in one.trial.vary}
    words = []
    for name in sorted({*map(package_name, verdict.case.dependencies)} - varied):
        if versions := [some[name] for some in installed if name in some]:
            words.append(f"{name} {first_to_last(versions)}")
    return f", with {listing(words)}" if words else ""


def fenced(text: str, language: str) -> list[str]:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return [f"{fence}{language}", text, fence]

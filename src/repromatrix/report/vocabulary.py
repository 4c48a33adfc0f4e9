"""The symbols, words and orders that every view uses."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

from packaging.version import Version

from repromatrix.analysis.moves import Standing, firm_fixes, standing, telling_groups
from repromatrix.model.cell import Channel, channel_of, describe_pins, torch_order
from repromatrix.model.text import digest
from repromatrix.model.verdict import MEASURED, History, Outcome, Status, Verdict

SYMBOLS = {
    Outcome.REPRODUCES: "✗",
    Outcome.PASSES: "✓",
    Outcome.FLAKY: "~",
    Outcome.FAILS_DIFFERENTLY: "?",
    Outcome.UNSUPPORTED: "-",
    Outcome.NOT_RUN: "·",
    Outcome.ERROR: "!",
}
MEANINGS = {
    Outcome.REPRODUCES: "The symptom showed",
    Outcome.PASSES: "Ran to a clean end",
    Outcome.FLAKY: "Some attempts reproduced and some passed",
    Outcome.FAILS_DIFFERENTLY: "Failed without the symptom: no evidence either way",
    Outcome.UNSUPPORTED: "The case cannot run on this version",
    Outcome.NOT_RUN: "Nothing was measured",
    Outcome.ERROR: "The set-up failed, not the case",
}
# By what to do about them.
GROUPS = {
    "Regressed": (Status.REGRESSED, Status.REGRESSED_IN_PRERELEASE),
    "Open": (Status.OPEN,),
    "Needs attention": (Status.FLAKY, Status.INCONCLUSIVE, Status.NOT_REPRODUCED),
    "Fixed": (Status.FIXED_IN_PRERELEASE, Status.FIXED),
}
_FIXED_BUT_OPEN = "Open upstream, but fixed"
_BROKEN_BUT_CLOSED = "Closed upstream, but still reproduces"


def torch_versions(verdicts: Iterable[Verdict]) -> list[str]:
    return sorted({r.torch for verdict in verdicts for r in verdict.results}, key=torch_order)


def bugs(verdicts: Iterable[Verdict]) -> list[Verdict]:
    return [verdict for verdict in verdicts if not verdict.case.workaround_for]


def by_urgency(verdicts: list[Verdict]) -> list[Verdict]:
    """By status, with each workaround under its bug."""
    statuses = {verdict.case.id: list(Status).index(verdict.status) for verdict in verdicts}

    def position(verdict: Verdict) -> tuple[int, str, bool]:
        case = verdict.case
        head = case.workaround_for if case.workaround_for in statuses else case.id
        return statuses[head], head, head != case.id

    return sorted(verdicts, key=position)


def newest_measured(verdicts: Iterable[Verdict]) -> str | None:
    """A release, unless only pre-releases were measured."""
    measured = {r.torch for verdict in verdicts for r in verdict.results if r.outcome in MEASURED}
    releases = {version for version in measured if channel_of(version) is Channel.STABLE}
    return max(releases or measured, key=torch_order, default=None)


def tally(verdicts: list[Verdict], torch: str) -> dict[Standing, str]:
    return in_words(Counter(standing(verdict, torch) for verdict in bugs(verdicts)))


def in_words(counts: Mapping[Standing, int]) -> dict[Standing, str]:
    """As in "3 still broken", for each standing that a bug has."""
    order = (Standing.BROKEN, Standing.FIXED, Standing.NOT_REPRODUCED, Standing.UNKNOWN)
    words = {Standing.BROKEN: "still broken"}
    return {one: f"{counts[one]} {words.get(one, one)}" for one in order if counts.get(one)}


def at_odds_with_upstream(verdicts: list[Verdict]) -> dict[str, list[Verdict]]:
    """Only on firm ground: a confirmed fix in a release, or a bug on the newest one."""
    newest = newest_measured(verdicts) or ""
    lists: dict[str, list[Verdict]] = {_FIXED_BUT_OPEN: [], _BROKEN_BUT_CLOSED: []}
    for verdict in bugs(verdicts):
        state = verdict.upstream and (verdict.upstream.state, standing(verdict, newest))
        if state == ("open", Standing.FIXED) and firm_fixes(verdict):
            lists[_FIXED_BUT_OPEN].append(verdict)
        # An issue is closed as its fix lands, weeks before the release.
        elif (
            state == ("closed", Standing.BROKEN)
            and verdict.status is not Status.FIXED_IN_PRERELEASE
        ):
            lists[_BROKEN_BUT_CLOSED].append(verdict)
    return {title: found for title, found in lists.items() if found}


def label_of(verdict: Verdict) -> str:
    """The verdict in two or three words, as on a badge."""
    if verdict.case.workaround_for and verdict.status is not Status.FLAKY:
        return "workaround"
    return history_label(_deciding(verdict)) if verdict.histories else "inconclusive"


def tone_of(verdict: Verdict) -> str:
    """The status whose colour it takes. A doubtful fix must not look green."""
    if label_of(verdict) == "workaround":
        return "neutral"
    is_fixed = verdict.status in (Status.FIXED, Status.FIXED_IN_PRERELEASE)
    return "doubtful" if is_fixed and not _deciding(verdict).changes[-1].is_firm else verdict.status


def _deciding(verdict: Verdict) -> History:
    """A bug is fixed only once it is fixed everywhere."""
    if verdict.status not in (Status.FIXED, Status.FIXED_IN_PRERELEASE):
        return verdict.histories[0]

    def fix(history: History) -> Version:
        return torch_order(history.changes[-1].after.torch)

    groups = (
        [history for history in group if history.changes] for group in telling_groups(verdict)
    )
    return max((min(group, key=fix) for group in groups if group), key=fix)


def history_label(history: History) -> str:
    change = history.changes[-1] if history.changes else None
    if not change or history.status in (Status.FLAKY, Status.INCONCLUSIVE):
        return history.status.replace("-", " ")
    if not change.is_torchs_doing:
        return f"{change.kind}, cause unclear"
    when = f"{'in' if change.exact else 'by'} {change.after.torch}"
    return f"{change.kind} {when}{'' if change.confirmed else ' (unconfirmed)'}"


def conditions_of(history: History, verdict: Verdict) -> str:
    has_platforms = len({one.platform for one in verdict.histories}) > 1
    parts = [history.device.upper(), f"Python {history.python}", describe_pins(history.vary)]
    return ", ".join(filter(None, [*parts, history.platform if has_platforms else ""]))


def stage_lines(verdict: Verdict) -> list[str]:
    return [f"Stage, on {r.torch}: {r.stage}" for r in verdict.results if r.stage][-1:]


def file_stem(name: str) -> str:
    """Safe as a file name and in a link, even where letter case is ignored."""
    return name if re.fullmatch(r"[a-z0-9][a-z0-9_.-]{0,99}", name) else digest(name)

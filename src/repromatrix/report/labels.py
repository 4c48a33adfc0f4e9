"""The symbols, short labels and orders that every view uses."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from packaging.version import Version

from repromatrix.analysis.timeline import Finding, State, Timeline
from repromatrix.analysis.verdict import Verdict
from repromatrix.model.axis import LibraryAxis
from repromatrix.model.cell import describe_pins
from repromatrix.model.text import digest
from repromatrix.model.verdict import FIXED, MEASURED, Outcome, Result, Status
from repromatrix.model.version import AxisVersion, TorchVersion
from repromatrix.report.costs import comparative, times
from repromatrix.report.wording import describe_stage, where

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
# Where a bug can stand on one version. The overview has a count and a section for each.
TALLY_WORDS = {
    "broken": "still broken",
    "fixed": "fixed",
    "not reproduced": "not reproduced",
    "unknown": "unknown",
}


def torch_versions(verdicts: Iterable[Verdict]) -> list[TorchVersion]:
    return sorted({r.torch for verdict in verdicts for r in verdict.results})


def bugs(verdicts: Iterable[Verdict]) -> list[Verdict]:
    return [verdict for verdict in verdicts if not verdict.case.workaround_for]


def by_urgency(verdicts: list[Verdict]) -> list[Verdict]:
    """Sorts by status, with each workaround under its bug."""
    statuses = {verdict.case.id: list(Status).index(verdict.status) for verdict in verdicts}

    def position(verdict: Verdict) -> tuple[int, str, bool]:
        case = verdict.case
        head = case.workaround_for if case.workaround_for in statuses else case.id
        return statuses[head], head, head != case.id

    return sorted(verdicts, key=position)


def newest_measured(verdicts: Iterable[Verdict]) -> AxisVersion | None:
    """Returns the newest measured release, or a pre-release if only those were measured."""
    measured = {r.version for one in verdicts for r in one.results if r.outcome in MEASURED}
    releases = {version for version in measured if version.is_release}
    return max(releases or measured, default=None)


def finding_label(finding: Finding) -> str:
    """The pages count only what was measured on a version itself."""
    if not finding.is_measured or finding.state is State.UNKNOWN:
        return "unknown"
    if finding.state is State.AFFECTED:
        return "broken"
    return "fixed" if finding.is_fixed else "not reproduced"


def tally(verdicts: list[Verdict], torch: str) -> dict[str, str]:
    """Returns words such as "3 still broken" for each label that a bug has on this version."""
    counts = Counter(finding_label(verdict.at(torch)) for verdict in bugs(verdicts))
    return {
        label: f"{counts[label]} {words}" for label, words in TALLY_WORDS.items() if counts[label]
    }


def at_odds_with_upstream(verdicts: list[Verdict]) -> dict[str, list[Verdict]]:
    newest = newest_measured(verdicts)
    titles = {"open": "Open upstream, but fixed", "closed": "Closed upstream, but still reproduces"}
    lists: dict[str, list[Verdict]] = {title: [] for title in titles.values()}
    for verdict in bugs(verdicts):
        if newest and verdict.upstream and verdict.contradicts_upstream(newest):
            lists[titles[verdict.upstream.state]].append(verdict)
    return {title: found for title, found in lists.items() if found}


def label_of(verdict: Verdict) -> str:
    """The verdict in two or three words, as on a badge."""
    if verdict.fails_as_workaround:
        return "workaround fails"
    if tone_of(verdict) == "neutral":
        return "workaround"
    if not verdict.deciding:
        return "inconclusive"
    # A fix is no surer than where it is most in doubt.
    in_doubt = (one for one in verdict.deciding if one.is_in_doubt and verdict.status in FIXED)
    timeline = next(in_doubt, verdict.deciding[0])
    change = timeline.latest_change
    if not change:
        return timeline.status.replace("-", " ")
    if change.other_causes:
        return "passes, cause unclear" if change.kind == "fixed" else "reproduces, cause unclear"
    when = f"{'in' if change.exact else 'by'} {change.after.version}"
    label = f"{change.kind.replace('-', ' ')} {when}"
    if change.cost and change.kind == "regressed":
        label = f"{times(change.cost.estimate.size)} {comparative(change.cost.estimate)} {when}"
    return label if change.firm else f"{label} (unconfirmed)"


def tone_of(verdict: Verdict) -> str:
    """The status whose colour it takes. A doubtful fix must not look green."""
    if verdict.fails_as_workaround:
        return Status.OPEN
    if verdict.case.workaround_for and verdict.status is not Status.FLAKY:
        return "neutral"
    return "doubtful" if verdict.status in FIXED and verdict.is_in_doubt else verdict.status


def describe_place(results: Sequence[Result]) -> str:
    """The devices and Pythons. A Python that has only some of the versions is named with those."""
    parts = sorted(
        {"CPU in place of CUDA" if r.on_cpu else r.trial.cell.device.upper() for r in results}
    )
    measured = [result for result in results if result.outcome in MEASURED] or results
    points = list({result.version: result for result in measured}.values())
    for python in sorted({result.trial.cell.python for result in measured}, key=Version):
        own = {result.version for result in measured if result.trial.cell.python == python}
        parts.append(f"Python {python}")
        if len(own) < len(points):
            parts[-1] += f" (only {where(points, lambda point: point.version in own)})"  # noqa: B023
    return ", ".join(parts)


def describe_timeline(timeline: Timeline, verdict: Verdict) -> str:
    parts = [describe_place(timeline.results)]
    if isinstance(timeline.axis, LibraryAxis):
        parts.append(f"torch {timeline.axis.cell.torch}")
    if timeline.vary:
        parts.append(describe_pins(timeline.vary))
    if len({one.platform for one in verdict.timelines}) > 1:
        parts.append(timeline.platform)
    return ", ".join(parts)


def stage_lines(verdict: Verdict) -> list[str]:
    """Describes the stage on the newest version on which it was looked for."""
    found = [(result.version, result.stage) for result in verdict.results if result.stage]
    return [f"Stage, on {version}: {describe_stage(stage)}" for version, stage in found[-1:]]


def file_stem(name: str) -> str:
    """Returns a name that is safe for a file and a link, even where letter case is ignored."""
    return name if re.fullmatch(r"[a-z0-9][a-z0-9_.-]{0,99}", name) else digest(name)

"""The data of the upgrade view and of each release's page."""

from collections import defaultdict
from dataclasses import dataclass

from repromatrix.analysis.moves import (
    Effect,
    changes_between,
    effect_of_move,
    telling_groups,
)
from repromatrix.analysis.wording import describe_change
from repromatrix.model.cell import Channel, channel_of, torch_order
from repromatrix.model.verdict import CONCLUSIVE, Change, History, Verdict
from repromatrix.privacy import publishable
from repromatrix.report.document import Document
from repromatrix.report.strips import OUTCOME_CLASSES
from repromatrix.report.vocabulary import bugs, conditions_of, file_stem

EFFECT_TITLES = {
    Effect.BREAKS: "Breaks",
    Effect.FIXES: "Fixes",
    Effect.LEAVES_BROKEN: "Leaves broken",
    Effect.UNMEASURED: "Leaves unmeasured",
    Effect.UNAFFECTED: "Passes on both",
}


@dataclass(frozen=True)
class Moved:
    verdict: Verdict
    history: History | None
    note: str


def sort_by_effect(verdicts: list[Verdict], start: str, end: str) -> dict[Effect, list[Moved]]:
    groups: dict[Effect, list[Moved]] = {effect: [] for effect in EFFECT_TITLES}
    for verdict in bugs(verdicts):
        effect, history = effect_of_move(verdict, start, end)
        notes = [conditions_of(history, verdict)] if history else []
        notes += map(describe_change, changes_between(history, start, end) if history else ())
        groups[effect].append(Moved(verdict, history, "; ".join(notes)))
    return groups


def upgrade_data(verdicts: list[Verdict], versions: list[str]) -> Document:
    """For upgrade.js. Versions are told by their place in `versions`, which has each change's."""
    place = {version: number for number, version in enumerate(versions)}

    def of_history(history: History, verdict: Verdict) -> Document:
        outcomes = {point.torch: OUTCOME_CLASSES[point.outcome] for point in history.points}
        return {
            "where": publishable(conditions_of(history, verdict)),
            "outcomes": "".join(outcomes.get(version, "n") for version in versions),
            "changes": [
                {
                    "before": place[one.before.torch],
                    "after": place[one.after.torch],
                    "isTorchsDoing": one.is_torchs_doing,
                    "words": publishable(describe_change(one)),
                }
                for one in history.changes
            ],
        }

    return {
        "versions": versions,
        "cases": [
            {
                "title": publishable(verdict.case.title or verdict.case.id),
                "page": file_stem(verdict.case.id),
                "groups": [[of_history(h, verdict) for h in g] for g in telling_groups(verdict)],
            }
            for verdict in bugs(verdicts)
        ],
    }


def changes_by_release(
    verdicts: list[Verdict],
) -> dict[tuple[str, str], list[tuple[Verdict, History, Change]]]:
    """By the version that they arrive at, and their kind. A case is listed once, at its surest."""
    found: dict[tuple[str, str], list[tuple[Verdict, History, Change]]] = defaultdict(list)
    for verdict in bugs(verdicts):
        pairs = [(history, change) for history in verdict.histories for change in history.changes]
        pairs.sort(key=lambda pair: (not pair[1].exact, not pair[1].confirmed))
        for history, change in pairs:
            for version in filter(None, [change.after.torch, _released_in(history, change)]):
                listed = found[version, change.kind]
                if not listed or listed[-1][0] is not verdict:
                    listed.append((verdict, history, change))
    return found


def _released_in(history: History, change: Change) -> str | None:
    """The next release, if it carries a change that was dated among pre-releases."""
    arrival = torch_order(change.after.torch)
    releases = [
        point
        for point in history.points
        if point.outcome in CONCLUSIVE and point.trial.cell.channel is Channel.STABLE
    ]
    older = [point.outcome for point in releases if torch_order(point.torch) < arrival]
    newer = releases[len(older) :]
    is_carried = newer and newer[0].outcome is change.after.outcome
    return newer[0].torch if is_carried and older[-1:] != [change.after.outcome] else None


def previous_version(versions: list[str], version: str) -> str | None:
    """A release is compared with the release before it, and not with a nightly."""
    older = versions[: versions.index(version)]
    if channel_of(version) is Channel.STABLE:
        older = [one for one in older if channel_of(one) is Channel.STABLE] or older
    return older[-1] if older else None

"""The data of the upgrade view and of each release's page."""

from collections import defaultdict
from dataclasses import dataclass

from repromatrix.analysis.changes import Change
from repromatrix.analysis.moves import Effect, Move, effect_of_move, move_key
from repromatrix.analysis.timeline import Timeline
from repromatrix.analysis.verdict import Verdict
from repromatrix.model.cell import Channel, channel_of
from repromatrix.model.text import listing
from repromatrix.model.verdict import Outcome
from repromatrix.privacy import publishable
from repromatrix.report.document import Document
from repromatrix.report.labels import bugs, describe_timeline, file_stem
from repromatrix.report.strips import OUTCOME_CLASSES
from repromatrix.report.wording import describe_change

EFFECT_TITLES = {
    Effect.BREAKS: "Breaks",
    Effect.FIXES: "Fixes",
    Effect.LEAVES_BROKEN: "Leaves broken",
    Effect.UNMEASURED: "Leaves unmeasured",
    Effect.UNAFFECTED: "Passes on both",
}


@dataclass(frozen=True)
class MoveView:
    verdict: Verdict
    move: Move
    before: Outcome
    after: Outcome
    note: str


def _view(verdict: Verdict, start: str, end: str) -> MoveView:
    move = effect_of_move(verdict, start, end)
    timeline = move.timeline
    if timeline is None:
        return MoveView(verdict, move, Outcome.NOT_RUN, Outcome.NOT_RUN, "")
    notes = [describe_timeline(timeline, verdict), *map(describe_change, move.changes)]
    if move.effect is Effect.UNMEASURED and move.is_measured_on_both and not move.changes:
        notes.append("no firm change lies between them")
    if move.effect is Effect.FIXES and (assumed := verdict.assumed_pythons(timeline, end)):
        notes.append(f"not measured on Python {listing(assumed)}")
    before, after = timeline.outcome_on(start), timeline.outcome_on(end)
    return MoveView(verdict, move, before, after, "; ".join(notes))


def sort_by_effect(verdicts: list[Verdict], start: str, end: str) -> dict[Effect, list[MoveView]]:
    groups: dict[Effect, list[MoveView]] = {effect: [] for effect in EFFECT_TITLES}
    for verdict in bugs(verdicts):
        view = _view(verdict, start, end)
        groups[view.move.effect].append(view)
    return groups


def upgrade_data(verdicts: list[Verdict], versions: list[str]) -> Document:
    """Every answer that upgrade.js can show, so that it only has to look one up."""
    # The last stands for any version that the report lacks.
    choices = [*versions, "0"]
    return {"versions": versions, "cases": [_answers(one, choices) for one in bugs(verdicts)]}


def _answers(verdict: Verdict, versions: list[str]) -> Document:
    """Versions that are alike for this case share a row and a column of its table."""
    keys = [move_key(verdict, version) for version in versions]
    examples = dict(zip(keys, versions, strict=True))
    answers: dict[tuple[object, ...], int] = {}
    table = []
    for start in examples.values():
        views = [_view(verdict, start, end) for end in examples.values()]
        table.append([answers.setdefault(_as_answer(view), len(answers)) for view in views])
    rows = list(examples)
    return {
        "title": publishable(verdict.case.title or verdict.case.id),
        "page": file_stem(verdict.case.id),
        "rows": [rows.index(key) for key in keys],
        "table": table,
        "answers": list(answers),
    }


def _as_answer(view: MoveView) -> tuple[object, ...]:
    marks = OUTCOME_CLASSES[view.before], OUTCOME_CLASSES[view.after]
    return view.move.effect, view.move.is_measured_on_both, *marks, publishable(view.note)


def changes_by_release(
    verdicts: list[Verdict],
) -> dict[str, dict[str, list[tuple[Verdict, Timeline, Change]]]]:
    """By the version that they arrive at, and then by heading. A case is listed at its surest."""
    found: dict[str, dict[str, list[tuple[Verdict, Timeline, Change]]]] = defaultdict(dict)
    for verdict in bugs(verdicts):
        pairs = [(timeline, change) for timeline in verdict.deciding for change in timeline.changes]
        # The surest last, so that it replaces the others.
        pairs.sort(key=lambda pair: (pair[1].firm, pair[1].exact))
        surest = {(change.after.torch, change.kind): (one, change) for one, change in pairs}
        for (version, _), (timeline, change) in surest.items():
            heading = _heading(change, verdict)
            found[version].setdefault(heading, []).append((verdict, timeline, change))
    return found


def _heading(change: Change, verdict: Verdict) -> str:
    kind, version = change.kind.replace("-", " ").capitalize(), change.after.torch
    if not change.firm:
        return f"Changed by {version}, but unconfirmed or of unclear cause"
    if change.kind == "fixed" and not verdict.at(version).is_fixed:
        return f"Partly fixed by {version}: not on every Python, device or library version"
    return f"{kind} in {version}" if change.exact else f"{kind} by {version}, or earlier"


def previous_version(versions: list[str], version: str) -> str | None:
    """A release is compared with the release before it, and not with a nightly."""
    older = versions[: versions.index(version)]
    if channel_of(version) is Channel.STABLE:
        older = [one for one in older if channel_of(one) is Channel.STABLE] or older
    return older[-1] if older else None

"""What moving from one torch version to another does to a bug. Every view asks here."""

from dataclasses import dataclass, replace
from enum import StrEnum

from repromatrix.analysis.changes import Change
from repromatrix.analysis.timeline import State, Timeline
from repromatrix.analysis.verdict import Verdict
from repromatrix.model.verdict import ABOUT_THE_BUG
from repromatrix.model.version import as_version


class Effect(StrEnum):
    """A move has the first of these effects that it has on one of the case's timelines."""

    BREAKS = "breaks"
    LEAVES_BROKEN = "leaves-broken"
    # The end has the bug, and it is not settled whether the start has.
    MAY_BREAK = "may-break"
    UNMEASURED = "unmeasured"
    FIXES = "fixes"
    UNAFFECTED = "unaffected"


_EFFECTS = {
    (State.CLEAR, State.AFFECTED): Effect.BREAKS,
    (State.AFFECTED, State.AFFECTED): Effect.LEAVES_BROKEN,
    (State.AFFECTED, State.CLEAR): Effect.FIXES,
    (State.CLEAR, State.CLEAR): Effect.UNAFFECTED,
}


@dataclass(frozen=True)
class Move:
    effect: Effect
    # The timeline that shows the effect, and its changes between the two versions.
    timeline: Timeline | None = None
    changes: tuple[Change, ...] = ()
    # It reproduced or passed on both versions. If the effect is unmeasured, a doubt is the cause.
    is_measured_on_both: bool = False
    # One of the two versions was not measured, and the effect follows from its neighbours.
    is_inferred: bool = False


def effect_of_move(verdict: Verdict, start: str, end: str) -> Move:
    moves = [_move_on(timeline, start, end) for timeline in verdict.deciding]
    if not verdict.has_bug:
        # With no sign of where the bug lives, a pass anywhere is all there is to say.
        moves = [move for move in moves if move.effect is Effect.UNAFFECTED] or moves
    moves.sort(key=lambda move: (list(Effect).index(move.effect), move.is_inferred))
    first = moves[0] if moves else Move(Effect.UNMEASURED)
    # One timeline can show the bug, but it takes all of them to show that it is gone.
    needs_all = verdict.has_bug and first.effect in (Effect.FIXES, Effect.UNAFFECTED)
    if needs_all and any(move.is_inferred for move in moves):
        return replace(first, is_measured_on_both=False, is_inferred=True)
    return first


def is_thinly_measured(measured: int, total: int) -> bool:
    """Whether so few bugs were measured that finding no break says little about a move."""
    return 3 * measured < 2 * total


def move_key(verdict: Verdict, version: str) -> tuple[object, ...]:
    """All that a move reads of a version. Versions with the same key give the same moves."""
    order = as_version(version)
    key: list[object] = [order.is_on_main]
    for timeline in verdict.deciding:
        key += [timeline.at(version), timeline.outcome_on(version)]
        key += verdict.assumed_pythons(timeline, version)
        key += [(one.before.torch < order, order < one.after.torch) for one in timeline.changes]
    return tuple(key)


def _move_on(timeline: Timeline, start: str, end: str) -> Move:
    before, after = timeline.at(start), timeline.at(end)
    # What happened on main says nothing of a move between two releases, and the reverse.
    lines = {as_version(start).is_on_main, as_version(end).is_on_main}
    changes = tuple(
        change
        for change in timeline.changes
        if change.lies_between(start, end) and {s.torch.is_on_main for s in change.sides} <= lines
    )
    effect = _EFFECTS.get((before.state, after.state))
    is_explained = changes and all(change.firm for change in changes)
    if effect in (Effect.BREAKS, Effect.FIXES) and not is_explained:
        effect = None
    if before.is_likely and not before.is_measured and after.state is State.AFFECTED:
        effect = Effect.LEAVES_BROKEN
    is_inferred = bool(effect) and not (before.is_measured and after.is_measured)
    unsettled = Effect.MAY_BREAK if after.state is State.AFFECTED else Effect.UNMEASURED
    outcomes = {timeline.outcome_on(start), timeline.outcome_on(end)}
    is_measured_on_both = bool(timeline.steps) and outcomes <= ABOUT_THE_BUG
    return Move(effect or unsettled, timeline, changes, is_measured_on_both, is_inferred)

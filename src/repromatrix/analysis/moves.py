"""Where a bug stands on one torch version, and what moving between two does to it."""

import itertools
from enum import StrEnum

from repromatrix.model.cell import torch_order
from repromatrix.model.verdict import (
    ABOUT_THE_BUG,
    SHOWS_BUG,
    Change,
    History,
    Outcome,
    Status,
    Verdict,
)


class Standing(StrEnum):
    """In order of precedence among a case's histories."""

    BROKEN = "broken"
    UNKNOWN = "unknown"
    FIXED = "fixed"
    NOT_REPRODUCED = "not reproduced"


class Effect(StrEnum):
    """In order of precedence among a case's histories."""

    BREAKS = "breaks"
    LEAVES_BROKEN = "leaves-broken"
    UNMEASURED = "unmeasured"
    FIXES = "fixes"
    UNAFFECTED = "unaffected"


def outcome_on(history: History, torch: str) -> Outcome:
    return next((p.outcome for p in history.points if p.torch == torch), Outcome.NOT_RUN)


def has_bug(history: History) -> bool:
    return any(point.outcome in SHOWS_BUG for point in history.points)


def telling_groups(verdict: Verdict) -> list[list[History]]:
    """Within a group, one history can speak for a version that the others did not measure.

    Where the bug has shown, passes elsewhere say nothing of it, so only those histories count.
    """
    groups: list[list[History]] = []
    for history in filter(has_bug, verdict.histories):
        group = next((g for g in groups if all(_behave_alike(history, one) for one in g)), None)
        if group:
            group.append(history)
        else:
            groups.append([history])
    return groups or ([list(verdict.histories)] if verdict.histories else [])


def _behave_alike(one: History, other: History) -> bool:
    """They differ only in Python, show the bug on one same version, and never disagree."""
    if (one.platform, one.device, one.vary) != (other.platform, other.device, other.vary):
        return False
    theirs = {point.torch: point.outcome for point in other.points}
    pairs = {(point.outcome, theirs.get(point.torch)) for point in one.points}
    telling = {pair for pair in pairs if {*pair} <= ABOUT_THE_BUG}
    return (Outcome.REPRODUCES,) * 2 in telling and all(a is b for a, b in telling)


def standing(verdict: Verdict, torch: str, groups: list[list[History]] | None = None) -> Standing:
    """`groups` saves working out `telling_groups` again."""
    # With no symptom, a pass cannot be told from the bug.
    if verdict.status is Status.INCONCLUSIVE:
        return Standing.UNKNOWN
    precedence = list(Standing).index
    found = []
    for group in groups or telling_groups(verdict):
        known = {_standing(history, torch) for history in group} - {Standing.UNKNOWN}
        found.append(min(known, key=precedence, default=Standing.UNKNOWN))
    return min(found, key=precedence)


def _standing(history: History, torch: str) -> Standing:
    outcome = outcome_on(history, torch)
    if outcome is not Outcome.PASSES:
        return Standing.BROKEN if outcome in SHOWS_BUG else Standing.UNKNOWN
    earlier = itertools.takewhile(lambda point: point.torch != torch, history.points)
    shown = [point.torch for point in earlier if point.outcome in SHOWS_BUG]
    if not shown:
        return Standing.NOT_REPRODUCED
    is_fixed = any(
        torch_order(shown[-1]) < torch_order(change.after.torch) <= torch_order(torch)
        for change in history.changes
        if change.kind == "fixed" and change.is_firm
    )
    return Standing.FIXED if is_fixed else Standing.UNKNOWN


def firm_fixes(verdict: Verdict) -> list[Change]:
    """Each history's last fix, if the case is fixed and nothing casts doubt on any of them."""
    fixes = [history.changes[-1] for history in verdict.histories if history.changes]
    return fixes if verdict.status is Status.FIXED and all(fix.is_firm for fix in fixes) else []


def changes_between(history: History, one: str, other: str) -> list[Change]:
    low, high = sorted(map(torch_order, (one, other)))
    return [
        change
        for change in history.changes
        if torch_order(change.before.torch) < high and low < torch_order(change.after.torch)
    ]


def effect_of_move(verdict: Verdict, start: str, end: str) -> tuple[Effect, History | None]:
    """With the history that shows it. report/templates/upgrade.js does the same in a browser."""
    best: list[tuple[Effect, History]] = []
    for group in telling_groups(verdict):
        effects = [(_effect(history, start, end), history) for history in group]
        measured = [pair for pair in effects if pair[0] is not Effect.UNMEASURED]
        best.append(min(measured or effects, key=_precedence))
    return min(best, key=_precedence) if best else (Effect.UNMEASURED, None)


def _precedence(pair: tuple[Effect, History]) -> int:
    return list(Effect).index(pair[0])


def _effect(history: History, start: str, end: str) -> Effect:
    before, after = outcome_on(history, start), outcome_on(history, end)
    if before in SHOWS_BUG and after in SHOWS_BUG:
        return Effect.LEAVES_BROKEN
    if before is Outcome.PASSES and after is Outcome.PASSES:
        return Effect.UNAFFECTED
    if before is Outcome.PASSES and after in SHOWS_BUG:
        return Effect.BREAKS
    is_fix = before is Outcome.REPRODUCES and after is Outcome.PASSES
    is_dated = any(change.is_torchs_doing for change in changes_between(history, start, end))
    return Effect.FIXES if is_fix and is_dated else Effect.UNMEASURED

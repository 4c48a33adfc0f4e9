"""A case's verdict in one sentence."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial

from repromatrix.analysis.moves import Standing, firm_fixes, standing
from repromatrix.analysis.wording import describe_change, listing, sentence, where, where_outcome
from repromatrix.judge.evidence import timed_out
from repromatrix.judge.outcome import Criterion
from repromatrix.model.case import Case
from repromatrix.model.cell import torch_order
from repromatrix.model.signature import Signature
from repromatrix.model.text import first_line
from repromatrix.model.verdict import (
    ABOUT_THE_BUG,
    MEASURED,
    SHOWS_BUG,
    History,
    Outcome,
    Result,
    Status,
    Verdict,
)

SYMPTOM_ADVICE = "if that is the bug"


def summarise(
    case: Case, criterion: Criterion, histories: Sequence[History], results: Sequence[Result]
) -> str:
    """Tells the first history, under a headline if the others disagree with it."""
    lead = histories[0] if histories else None
    if lead is None or all(point.evidence is None or point.stale for point in lead.points):
        return sentence([_commonest_reason(lead.points if lead else results)], "No verdict")
    if not criterion.is_known and (story := _story_without_symptom(case, lead)):
        return story
    if lead.status is Status.INCONCLUSIVE:
        return sentence([_commonest_reason(lead.points)], "No verdict")

    points = lead.points
    reproduces, flaky = (where_outcome(points, o) for o in (Outcome.REPRODUCES, Outcome.FLAKY))
    clauses = [describe_change(change) for change in lead.changes[::-1][:3]]
    clauses += [reproduces and f"reproduces {reproduces}"]
    clauses.insert(0 if lead.status is Status.FLAKY else len(clauses), _flakiness(points, flaky))
    if lead.status is Status.NOT_REPRODUCED:
        passes = where_outcome(points, Outcome.PASSES)
        clauses += [f"not reproduced {passes}, which is no evidence of a fix"]
        differently = where_outcome(points, Outcome.FAILS_DIFFERENTLY)
        clauses += [differently and f"fails differently {differently}"]
    else:
        clauses += [_newer_without_verdict(points)]
    clauses += _caveats(case, points)
    headline = _headline(lead, results)
    # A history that stops short must not hide the change that a longer one found.
    if not lead.changes and (other := next((one for one in histories if one.changes), None)):
        clauses += [f"{_setting_apart(other, lead)}, {describe_change(other.changes[-1])}"]
        headline = headline or _setting_apart(lead, other)
    return sentence(clauses, headline)


def _caveats(case: Case, points: Sequence[Result]) -> list[str]:
    caveats = [
        f"on another machine or build it {outcome} {versions}"
        for outcome in (Outcome.REPRODUCES, Outcome.PASSES)
        if (versions := where(points, partial(_was_elsewhere, outcome)))
    ]
    shown = [p.evidence for p in points if p.outcome is Outcome.REPRODUCES and p.evidence]
    limits = [one.limits.seconds for one in shown if timed_out(one)]
    if limits and min(limits) < case.timeout:
        caveats.append(f"--timeout allowed only {min(limits):g} s, so it may just be slow")
    return caveats


def _was_elsewhere(outcome: Outcome, point: Result) -> bool:
    return point.elsewhere is outcome


def _setting_apart(history: History, other: History) -> str:
    ours, theirs = (_axes(one.points[0]) | {"on": one.device} for one in (history, other))
    return ", ".join(f"{axis} {value}" for axis, value in ours.items() if value != theirs[axis])


def summarise_workaround(own: Sequence[Result], bug: Verdict) -> str | None:
    """A workaround's pass means something only where the bug itself shows every time."""
    needed_in = defaultdict(list)
    for result in bug.results:
        if result.outcome is Outcome.REPRODUCES:
            needed_in[result.platform, result.trial.cell].append(dict(result.trial.vary))

    by_version: dict[str, list[Result]] = defaultdict(list)
    for result in own:
        if any(
            all(vary.get(name, version) == version for name, version in result.trial.vary)
            for vary in needed_in[result.platform, result.trial.cell]
        ):
            by_version[result.torch].append(result)
    # It works on a version only if it works in every cell where it was tried.
    points = [
        max(group, key=lambda r: (r.outcome in SHOWS_BUG, len(r.attempts) > r.passed, r.passed))
        for _, group in sorted(by_version.items(), key=lambda item: torch_order(item[0]))
    ]
    found = {
        "works": where_outcome(points, Outcome.PASSES),
        "does not help": where(points, lambda point: point.outcome in SHOWS_BUG),
        "fails differently": where_outcome(points, Outcome.FAILS_DIFFERENTLY),
    }
    clauses = [f"{verb} {versions}" for verb, versions in found.items() if versions]
    if not clauses:
        return None
    effect = "; ".join(clauses) + f", where {bug.case.id} reproduces"
    return sentence([effect, _need_for_workaround(bug)], "Workaround")


def _need_for_workaround(bug: Verdict) -> str:
    if bug.status is not Status.FIXED:
        measured = (result.torch for result in bug.results if result.outcome in MEASURED)
        is_current = standing(bug, max(measured, key=torch_order)) is Standing.BROKEN
        return "still needed" if is_current or bug.status is Status.FIXED_IN_PRERELEASE else ""
    versions = [fix.after.torch for fix in firm_fixes(bug)]
    return f"removable once torch>={max(versions, key=torch_order)}" if versions else ""


def _commonest_reason(results: Sequence[Result]) -> str:
    if not results:
        return "not yet run"
    tried = [result for result in results if result.attempts] or results
    (outcome, reason), _ = Counter((r.outcome, r.reason) for r in tried).most_common(1)[0]
    reason = first_line(reason, 300)
    return reason if outcome is Outcome.NOT_RUN else f"{outcome.replace('-', ' ')} ({reason})"


def _flakiness(points: Sequence[Result], versions: str) -> str:
    flaky = [point for point in points if point.outcome is Outcome.FLAKY]
    reproduced, attempts = sum(p.reproduced for p in flaky), sum(len(p.attempts) for p in flaky)
    return versions and f"flaky {versions} ({reproduced} of {attempts} attempts)"


def _newer_without_verdict(points: Sequence[Result]) -> str:
    newest = max(n for n, p in enumerate(points) if p.outcome in ABOUT_THE_BUG)
    versions = where(points[newest + 1 :], lambda _: True)
    return versions and f"no verdict {versions}"


def _story_without_symptom(case: Case, history: History) -> str | None:
    signatures: dict[str, Signature] = {}
    for point in history.points:
        if point.outcome is Outcome.FAILS_DIFFERENTLY and point.signature:
            signatures[point.torch] = point.signature
    passes = where_outcome(history.points, Outcome.PASSES)
    if not signatures:
        if not passes or history.status is not Status.INCONCLUSIVE:
            return None
        return sentence([f"passes {passes}; add a `symptom` to its header"], "No verdict")

    def versions_of(signature: Signature) -> str:
        return where(history.points, lambda point: signatures.get(point.torch) == signature)

    groups = Counter(signatures.values())
    clauses = [f"{first_line(one.description, 100)} {versions_of(one)}" for one in list(groups)[:4]]
    advice = f"{SYMPTOM_ADVICE}, add `{groups.most_common(1)[0][0].as_symptom()}` to its header"
    if case.reported and all(point.torch != case.reported for point in history.points):
        advice += f", or measure the reported version (--torch {case.reported})"
    return sentence([*clauses, passes and f"passes {passes}", advice], "No symptom is known")


def _axes(result: Result) -> dict[str, str]:
    cell = result.trial.cell
    return {
        "on Python": cell.python,
        "on": cell.cuda,
        "on platform": result.platform,
        **{f"with {name}": version for name, version in result.trial.vary},
    }


def _headline(lead: History, results: Sequence[Result]) -> str:
    """Names each other axis that decides the outcome on one and the same torch."""
    broken = [result for result in results if result.outcome in SHOWS_BUG]
    versions = {result.torch for result in broken}
    passing = defaultdict(list)
    for result in results:
        if result.outcome is Outcome.PASSES and result.torch in versions:
            passing[result.torch].append(_axes(result))

    spared: dict[str, set[str]] = defaultdict(set)
    for result in (one for one in broken if one.torch in passing):
        axes = _axes(result)
        for other in passing[result.torch]:
            differing = [axis for axis in axes if axes[axis] != other[axis]]
            if len(differing) == 1:
                spared[differing[0]].add(other[differing[0]])

    only, depends = [], []
    for axis, values in spared.items():
        affected = list(dict.fromkeys(_axes(result)[axis] for result in broken))
        if values.isdisjoint(affected):
            only.append(f"{axis} {listing(affected)}")
        else:
            depends.append(f"{axis} {lead.device if axis == 'on' else _axes(lead.points[0])[axis]}")
    parts = [f"only {', '.join(only)}"] if only else []
    parts += [f"{', '.join(depends)} (it differs elsewhere)"] if depends else []
    return ", ".join(parts)

"""Phrases for versions, changes and doubts, which claim no more than was measured."""

import itertools
from collections.abc import Callable, Iterable, Sequence

from repromatrix.analysis.changes import Change
from repromatrix.analysis.costs import standing_of
from repromatrix.analysis.doubts import Comparison, Difference, Doubt
from repromatrix.analysis.stages import STAGES
from repromatrix.model.text import first_line, listing
from repromatrix.model.verdict import Outcome, Result, StageFinding
from repromatrix.model.version import AxisVersion
from repromatrix.report.costs import describe_estimate
from repromatrix.report.reasons import describe_reason

_VERBS_IN_DOUBT = {
    "fixed": "stops reproducing",
    "regressed": "starts reproducing",
    "newly-flaky": "starts reproducing at times",
}
_STAGE_WORDS = {
    "found": 'first fails in {stage} (backend="{backend}")',
    "never-compiles": "no stage: it never calls torch.compile with one of torch's backends",
    "fails-uncompiled": "no stage: it fails with those calls of torch.compile taken out too",
    "no-verdict": 'stage unclear: no verdict with backend="{backend}" ({reason})',
    "always-passes": "stage unclear: it passes with each backend, so it needs its own or is flaky",
}


def sentence(clauses: Sequence[str], headline: str = "") -> str:
    text = "; ".join(filter(None, clauses))
    if headline:
        text = f"{headline}: {text}"
    return text[0].upper() + text[1:].removesuffix(".") + "."


def runs_of(points: Sequence[Result], key: Callable[[Result], object]) -> list[list[Result]]:
    """Joins neighbours with one key, but not across an unmeasured minor or from line to line."""
    runs: list[list[Result]] = []
    for point in sorted(points, key=lambda point: point.version.is_on_main):
        last = runs[-1][-1] if runs else None
        if last and key(last) == key(point) and last.version.is_followed_by(point.version):
            runs[-1].append(point)
        else:
            runs.append([point])
    return runs


def where(points: Sequence[Result], chosen: Callable[[Result], bool]) -> str:
    """Names the chosen versions, as in "from 2.3.1 to 2.7.1 and on 2.13.0"."""
    if not any(map(chosen, points)):
        return ""
    spans = [[one.version for one in run] for run in runs_of(points, chosen) if chosen(run[0])]
    if all(len(span) <= 2 for span in spans):
        return f"on {listing([version for span in spans for version in span])}"
    return listing([f"from {s[0]} to {s[-1]}" if len(s) > 1 else f"on {s[0]}" for s in spans])


def where_outcome(points: Sequence[Result], outcome: Outcome) -> str:
    return where(points, lambda point: point.outcome is outcome)


def version_ranges(chosen: Sequence[str], versions: Sequence[str]) -> str:
    """Names the chosen versions, with neighbours joined, as in "2.4.0 and 2.9.0 to 2.11.0"."""
    parts = []
    for is_chosen, group in itertools.groupby(versions, lambda version: version in chosen):
        run = list(group)
        if is_chosen:
            parts += [f"{run[0]} to {run[-1]}"] if len(run) > 2 else run
    return listing(parts)


def describe_untested(specifier: str, untested: Sequence[str], known: Iterable[AxisVersion]) -> str:
    """The sentence on which releases a specifier admits, though they were not measured."""
    releases = sorted(version for version in known if version.is_release)
    future = "" if "<" in specifier else "any newer release"
    admitted = ", and ".join(filter(None, [version_ranges(untested, releases), future]))
    return f"It admits, untested: {admitted}." if admitted else "It admits only tested releases."


def describe_change(change: Change) -> str:
    before, after = change.before.version, change.after.version
    when = f"in {after}" if change.exact else f"after {before}, by {after}"
    if not change.confirmed or Doubt.TOO_RARE in change.doubts:
        when += " (unconfirmed)"
    size = describe_estimate(change.cost.estimate) if change.cost else ""
    if change.other_causes:
        when += f", at {size}" if size else ""
        verb, others = _VERBS_IN_DOUBT[change.kind], _name_differences(change.other_causes)
        return f"{verb} {when}, but {others} changed too, so {after.package} may not be the cause"
    text = f"{change.kind.replace('-', ' ')} {when}"
    if change.cost and change.kind == "fixed":
        text += f", from {size} on {before}"
    elif change.cost:
        text = f"{size} {f'since {after}' if change.exact else when}"
    if change.cost and change.cost.is_leaking(before if change.kind == "fixed" else after):
        text += ", growing steadily as in a leak"
    if change.differences:
        text += f", where {_name_differences(change.differences)} changed too"
    return text


def _name_differences(differences: Sequence[Difference]) -> str:
    names = [
        # A CPU has too many instruction sets for a sentence.
        one.name if one.name == "instruction sets" else f"{one.name} ({one.before} to {one.after})"
        for one in differences
    ]
    return listing(names, most=4)


def describe_doubt(doubt: Doubt, comparison: Comparison) -> str:
    if doubt is Doubt.TOO_FEW_ATTEMPTS and standing_of(comparison.after):
        return "Unconfirmed: its two sides have not shown a difference while running in turns."
    if doubt is Doubt.TOO_FEW_ATTEMPTS:
        return f"Unconfirmed: each side needs {comparison.needed} agreeing attempts."
    if doubt is Doubt.TOO_RARE:
        return "Unconfirmed: the bug shows so rarely that the passes may be luck."
    if doubt is Doubt.ON_CPU:
        return "It was measured with the CPU in place of CUDA, and a pass says nothing of a GPU."
    others = _name_differences([one for one in comparison.other_causes if one.doubt is doubt])
    return f"The two sides differ in {others}. A run of both on one machine may settle that."


def describe_stage(stage: StageFinding) -> str:
    reason = first_line(describe_reason(stage.reason), 100) if stage.reason else ""
    words = _STAGE_WORDS[stage.kind]
    text = words.format(stage=STAGES.get(stage.backend), backend=stage.backend, reason=reason)
    return f"{text}; passes with {' and '.join(stage.passed)}" if stage.passed else text

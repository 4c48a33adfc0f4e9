"""Phrases for versions and changes, which claim no more than was measured."""

import itertools
from collections.abc import Callable, Sequence

from repromatrix.model.cell import minor_of
from repromatrix.model.verdict import Change, Outcome, Result


def listing(items: Sequence[str]) -> str:
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else "".join(items)


def where(points: Sequence[Result], chosen: Callable[[Result], bool]) -> str:
    """As in "from 2.3.1 to 2.7.1 and on 2.13.0". A span never bridges an unmeasured minor."""
    spans: list[list[str]] = []
    previous: Result | None = None
    for point in points:
        if chosen(point):
            major, minor = minor_of(point.torch)
            if previous and minor_of(previous.torch) in ((major, minor), (major, minor - 1)):
                spans[-1].append(point.torch)
            else:
                spans.append([point.torch])
        previous = point if chosen(point) else None
    if all(len(span) <= 2 for span in spans):
        return f"on {listing([version for span in spans for version in span])}" if spans else ""
    return listing([f"from {s[0]} to {s[-1]}" if len(s) > 1 else f"on {s[0]}" for s in spans])


def stretches(chosen: Sequence[str], versions: Sequence[str]) -> str:
    """As in "2.4.0 and 2.9.0 to 2.11.0", where those are neighbours among `versions`."""
    groups = itertools.groupby(versions, set(chosen).__contains__)
    runs = [list(group) for is_chosen, group in groups if is_chosen]
    return listing(
        [part for run in runs for part in ([f"{run[0]} to {run[-1]}"] if run[2:] else run)]
    )


def where_outcome(points: Sequence[Result], outcome: Outcome) -> str:
    return where(points, lambda point: point.outcome is outcome)


def describe_change(change: Change) -> str:
    before, after = change.before.torch, change.after.torch
    when = f"in {after}" if change.exact else f"after {before}, by {after}"
    also = listing([f"{one.name} ({one.before} to {one.after})" for one in change.differences])
    unconfirmed = "" if change.confirmed else " (unconfirmed)"
    if any(difference.is_library for difference in change.differences):
        verb = "stops" if change.kind == "fixed" else "starts"
        return (
            f"{verb} reproducing {when}{unconfirmed}, but {also} changed too, "
            "so torch may not be the cause"
        )
    return f"{change.kind} {when}{unconfirmed}" + (also and f", where {also} changed too")


def sentence(clauses: Sequence[str], headline: str = "") -> str:
    text = (headline and f"{headline}: ") + "; ".join(filter(None, clauses))
    return text[0].upper() + text[1:] + ("" if text.endswith(".") else ".")

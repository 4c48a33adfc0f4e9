"""Adds up the time and memory that the probe saw in each of a run's processes."""

import itertools
from statistics import fmean
from typing import Any

from repromatrix.model.cost import Usage

_Record = dict[str, Any]

_MAX_OPERATORS = 30
# Memory keeps growing if it is higher in each of this many slices of the run than in the last.
_SLICES = 6
# A leak counts from this many bytes, however much the script needs besides.
_LEAST_GROWTH = 8e6


def usage_of(records: list[_Record], latest: list[_Record]) -> Usage | None:
    """`latest` holds each process's last facts. It is None if no cost was watched."""
    root = next((one for one in latest if one["pid"] == records[0]["pid"]), {})
    if not root.keys() & {"seconds", "ended_at", "operators"}:
        return None
    timings: dict[str, list[float]] = {}
    for facts in latest:
        for name, seconds in facts.get("timings", {}).items():
            timings.setdefault(name, []).append(seconds)
    # The first process of several ranks only starts the others, and imports nothing.
    workers = [one for one in latest if one["torch"] and "seconds" in one]
    timed = root if root["torch"] or not workers else max(workers, key=lambda one: one["seconds"])
    operators = max((one.get("operators", {}) for one in latest), key=len)
    curve = _memory_curve(records, root)
    return Usage(
        seconds=timed.get("seconds", 0),
        compile_seconds=timed.get("compile_seconds", 0),
        timings=tuple((name, fmean(values)) for name, values in timings.items()),
        waited=timed.get("waited", 0),
        memory=max((used for _, used in curve), default=0),
        gpu_memory=sum(one.get("gpu_memory", 0) for one in latest),
        kept_growing=_keeps_growing(curve, root.get("ended_at", 0) - root.get("importing", 0)),
        operators=tuple(sorted(operators.items(), key=lambda pair: -pair[1])[:_MAX_OPERATORS]),
    )


def _memory_curve(records: list[_Record], root: _Record) -> list[tuple[float, int]]:
    """The bytes that all processes used together, at each time that one of them reported.

    The clock stops while the first process imports, which may take longer than all of its work.
    """
    used: dict[int, int] = {}
    curve, importing = [], 0
    for record in records:
        if record["event"] == "memory" and record["at"] <= root["ended_at"]:
            used[record["pid"]] = record["used"]
            importing = record["importing"] if record["pid"] == root["pid"] else importing
            curve.append((record["at"] - importing, sum(used.values())))
        elif record["event"] == "end":
            used.pop(record["pid"], None)
    return curve


def _keeps_growing(curve: list[tuple[float, int]], end: float) -> bool:
    """Each slice is judged by its lowest point, since every step may take and free much more."""
    if not curve or end <= (start := curve[0][0]):
        return False
    slices = itertools.groupby(
        curve, lambda point: min(_SLICES - 1, int(_SLICES * (point[0] - start) / (end - start)))
    )
    lows = [min(used for _, used in points) for _, points in slices]
    is_rising = all(before < after for before, after in itertools.pairwise(lows))
    return len(lows) == _SLICES and is_rising and lows[-1] - lows[1] > _LEAST_GROWTH

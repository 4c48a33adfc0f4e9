"""Measures a script's time or memory on two environments, in turns, until the answer is clear."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace

from repromatrix.execute.attempt import ScriptSetup, run_script
from repromatrix.judge.costs import estimates, is_busy, needs_more_rounds
from repromatrix.model.cost import COMPILE_TIME, Decision, Round, Turns
from repromatrix.model.observations import Watch
from repromatrix.model.symptom import Cost, Slower


def measure_in_turns(
    old: ScriptSetup,
    new: ScriptSetup,
    source: str,
    costs: Sequence[Cost],
    seconds: float = math.inf,
) -> Turns:
    """To measure time, the caller must hold a turn to run alone.

    It starts no round after this many seconds.
    """
    deadline = time.monotonic() + seconds
    watches = frozenset(cost.watch for cost in costs)
    rounds: list[Round] = []
    while any(needs_more_rounds(rounds, cost) and not is_busy(rounds, cost) for cost in costs):
        if time.monotonic() > deadline:
            return Turns(tuple(rounds))
        # Each side goes first in every other round, so that neither gains from its place.
        both = _run_round(old, new, source, watches, is_new_first=len(rounds) % 2 == 1)
        if not both:
            return Turns(tuple(rounds), has_failed=True)
        rounds.append(both)

    times = [one for cost in costs if isinstance(cost, Slower) for one in estimates(rounds, cost)]
    if any(one.decision is Decision.DIFFERENT and one.measure != COMPILE_TIME for one in times):
        return Turns(tuple(rounds), _run_round(old, new, source, frozenset({"operators"})))
    return Turns(tuple(rounds))


def _run_round(
    old: ScriptSetup,
    new: ScriptSetup,
    source: str,
    watches: frozenset[Watch],
    is_new_first: bool = False,
) -> Round | None:
    """It is None if a run did not end cleanly. Nothing else is watched, since watching costs."""
    usages = []
    for setup in (new, old) if is_new_first else (old, new):
        run = run_script(replace(setup, watches=watches), source)
        if run.fault or run.ending.exit_code != 0 or not run.probe.usage:
            return None
        usages.append(run.probe.usage)
    first, second = usages
    return (second, first) if is_new_first else (first, second)

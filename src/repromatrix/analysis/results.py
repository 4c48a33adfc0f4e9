"""From all that is stored about a trial to its one result."""

from collections import Counter
from dataclasses import replace
from functools import lru_cache

from repromatrix.judge.evidence import timed_out
from repromatrix.judge.outcome import Criterion, Judge, Judgement
from repromatrix.model.case import Case, unsatisfied
from repromatrix.model.cell import Trial
from repromatrix.model.records import Attempt, SetupFailure, SetupFailureKind
from repromatrix.model.text import count
from repromatrix.model.verdict import CONCLUSIVE, Outcome, Result

NOT_YET_RUN = "not yet run"

_SETUP_OUTCOMES = {
    SetupFailureKind.NO_GPU: Outcome.NOT_RUN,
    SetupFailureKind.NO_INTERPRETER: Outcome.NOT_RUN,
    SetupFailureKind.UNRESOLVABLE: Outcome.UNSUPPORTED,
    SetupFailureKind.SETUP_FAILED: Outcome.ERROR,
}
_PRECEDENCE = (
    Outcome.REPRODUCES,
    Outcome.PASSES,
    Outcome.FAILS_DIFFERENTLY,
    Outcome.UNSUPPORTED,
    Outcome.NOT_RUN,
)

_Judged = tuple[Attempt, Judgement]


# These parse version specifiers, which takes longer than all the rest of a result.
_unmet = lru_cache(maxsize=100_000)(Case.unmet_requirement)
_unsatisfied = lru_cache(maxsize=100_000)(unsatisfied)


def ruled_out(case: Case, trial: Trial) -> tuple[Outcome, str] | None:
    """What the header alone decides, with no attempt."""
    if (case.requires_torch or case.requires_python) and (unmet := _unmet(case, trial.cell)):
        return Outcome.UNSUPPORTED, unmet
    if not case.runs_on(trial.cell.device):
        is_for_gpu = case.device == "cuda"
        return Outcome.NOT_RUN, "the case needs a GPU" if is_for_gpu else "the case is CPU-only"
    return None


def result_of(
    case: Case,
    criterion: Criterion,
    trial: Trial,
    platform: str,
    records: tuple[Attempt | SetupFailure, ...],
    judge: Judge,
) -> Result:
    # Most trials have one attempt, and nothing to weigh it against.
    only = records[0] if len(records) == 1 else None
    if isinstance(only, Attempt) and not (ruled_out(case, trial) or _staleness(only, case, [only])):
        judgement = judge(only, case, criterion)
        if judgement.outcome is not Outcome.ERROR:
            return _of_one(trial, platform, only, judgement)
    return _weigh(case, criterion, trial, platform, records, judge)


# A run and its report assess the same records again and again.
@lru_cache(maxsize=100_000)
def _weigh(
    case: Case,
    criterion: Criterion,
    trial: Trial,
    platform: str,
    records: tuple[Attempt | SetupFailure, ...],
    judge: Judge,
) -> Result:
    if decided := ruled_out(case, trial):
        return Result(trial, platform, *decided)

    observations = sorted(
        {record.id: record for record in records if isinstance(record, Attempt)}.values(),
        key=lambda observation: (observation.time, observation.id),
    )
    current = [one for one in observations if not _staleness(one, case, observations)]
    attempts = [(one, judge(one, case, criterion)) for one in current]
    valid = [attempt for attempt in attempts if attempt[1].outcome is not Outcome.ERROR]

    requirements = case.requirements(trial.vary)
    setbacks = [
        (one.time, Result(trial, platform, Outcome.ERROR, judgement.reason, evidence=one))
        for one, judgement in attempts
        if judgement.outcome is Outcome.ERROR
    ] + [
        (one.time, Result(trial, platform, _SETUP_OUTCOMES[one.kind], one.detail))
        for one in records
        if isinstance(one, SetupFailure) and one.requirements == requirements
    ]
    setback = max(setbacks, key=lambda pair: (pair[0], pair[1].reason), default=None)

    if valid:
        # A failure to measure never erases a measurement.
        newest = valid[-1][0]
        result = _combine(
            trial, platform, [a for a in valid if a[0].conditions == newest.conditions]
        )
        if opposite := _opposite_elsewhere(result, valid):
            reason = f"{result.reason} (on another machine or build it {opposite})"
            result = replace(result, reason=reason, elsewhere=opposite)
        if setback and setback[0] > newest.time and setback[1].outcome is Outcome.ERROR:
            return replace(result, later_error=setback[1].reason)
        return result
    if observations and not current and not (setback and setback[0] > observations[-1].time):
        last = observations[-1]
        reason = f"stale: {_staleness(last, case, observations)}"
        return Result(trial, platform, Outcome.NOT_RUN, reason, evidence=last, stale=True)
    return setback[1] if setback else Result(trial, platform, Outcome.NOT_RUN, NOT_YET_RUN)


def _opposite_elsewhere(result: Result, attempts: list[_Judged]) -> Outcome | None:
    if len(attempts) == len(result.attempts):
        return None
    places = [(one.conditions.host, one.conditions.build.source) for one, _ in attempts]
    others = {j.outcome for (_, j), at in zip(attempts, places, strict=True) if at != places[-1]}
    opposite = CONCLUSIVE - {result.outcome} if result.outcome in CONCLUSIVE else set()
    return next(iter(opposite & others), None)


def without_hasty_hangs(results: list[Result]) -> list[Result]:
    """A timeout shows no hang if the script needs as long as that where it passes."""
    passes = [r.evidence for r in results if r.outcome is Outcome.PASSES and r.evidence]
    needed = max((one.ending.seconds for one in passes), default=0)

    def reconsider(result: Result) -> Result:
        attempt = result.evidence if result.outcome is Outcome.REPRODUCES else None
        if attempt and attempt.limits.seconds <= needed and timed_out(attempt):
            reason = f"{result.reason}, but a pass takes {needed:g} s: raise the timeout"
            return replace(result, outcome=Outcome.FAILS_DIFFERENTLY, reason=reason, reproduced=0)
        return result

    return list(map(reconsider, results))


def _staleness(observation: Attempt, case: Case, siblings: list[Attempt]) -> str | None:
    if observation.script != case.digest:
        return "the script has changed since it ran"
    trial, limits = observation.trial, observation.limits
    requirements = case.requirements(trial.vary)
    if requirements != observation.requirements:
        added = tuple(text for text in requirements if text not in observation.requirements)
        moved_source = any("@" in text for text in {*requirements} ^ {*observation.requirements})
        if moved_source or _unsatisfied(added, observation.conditions.packages, trial.cell.python):
            return "its dependencies have changed since it ran"
    if observation.ending.stopped_by:
        if observation.ending.stopped_by == "time" and case.timeout > max(
            limits.declared_seconds, limits.base_seconds
        ):
            return "its timeout was raised since it timed out"
        if any(_has_more_room(other, observation) for other in siblings):
            return "it has since run with a higher limit"
    return None


def _has_more_room(other: Attempt, stopped: Attempt) -> bool:
    if (other.script, other.conditions) != (stopped.script, stopped.conditions):
        return False
    if stopped.ending.stopped_by == "memory":
        return other.limits.memory > stopped.limits.memory
    return other.limits.base_seconds > stopped.limits.base_seconds


def _of_one(trial: Trial, platform: str, attempt: Attempt, judgement: Judgement) -> Result:
    outcome = judgement.outcome
    return Result(
        *(trial, platform, outcome, judgement.reason, (attempt,)),
        reproduced=int(outcome is Outcome.REPRODUCES),
        passed=int(outcome is Outcome.PASSES),
        evidence=attempt,
        signature=judgement.signature,
        failed_differently=int(outcome is Outcome.FAILS_DIFFERENTLY),
    )


def _combine(trial: Trial, platform: str, attempts: list[_Judged]) -> Result:
    # An attempt that hit a limit and was then repeated alone is not a second opinion.
    if any(one.limits.isolated_retry for one, _ in attempts):
        attempts = [
            (one, judgement)
            for one, judgement in attempts
            if one.limits.isolated_retry
            or not one.ending.stopped_by
            or judgement.outcome is not Outcome.FAILS_DIFFERENTLY
        ]
    tally = Counter(judgement.outcome for _, judgement in attempts)
    outcome = next(candidate for candidate in _PRECEDENCE if tally[candidate])
    evidence, judgement = [attempt for attempt in attempts if attempt[1].outcome is outcome][-1]
    reproduced, passed, reason = tally[Outcome.REPRODUCES], tally[Outcome.PASSES], judgement.reason
    if reproduced and passed:
        outcome, reason = Outcome.FLAKY, f"reproduced in {reproduced} of {len(attempts)}: {reason}"
    elif (reproduced or passed) and (others := len(attempts) - reproduced - passed):
        reason += f" ({count(others, 'other attempt')} inconclusive)"
    observations = tuple(one for one, _ in attempts)
    return Result(
        *(trial, platform, outcome, reason, observations, reproduced, passed, evidence),
        signature=judgement.signature,
        failed_differently=tally[Outcome.FAILS_DIFFERENTLY],
    )

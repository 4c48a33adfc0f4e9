"""Which stage of torch.compile a bug first shows in. A note, and never part of an outcome."""

from collections.abc import Iterable

from repromatrix.judge.outcome import Criterion, judge
from repromatrix.model.case import Case
from repromatrix.model.records import Attempt, StageAttempt
from repromatrix.model.text import first_line
from repromatrix.model.verdict import Outcome, Result

# Each backend runs the stages of those before it, and its own.
STAGES = {"eager": "Dynamo", "aot_eager": "AOTAutograd", "inductor": "Inductor"}
# The control: torch.compile returns what it is given.
UNCOMPILED = "none"


def stage_of(
    case: Case, criterion: Criterion, result: Result, attempts: Iterable[StageAttempt]
) -> tuple[str, str | None]:
    """The note so far, and the backend to try next, if one is needed."""
    if result.outcome is not Outcome.REPRODUCES or not result.evidence:
        return "", None
    swapped: dict[str, Attempt] = {
        one.backend: one.attempt
        for one in sorted(attempts, key=lambda one: one.time)
        if (one.attempt.script, one.attempt.conditions) == (case.digest, result.evidence.conditions)
    }
    passed: list[str] = []
    for backend, stage in STAGES.items():
        judgement = judge(swapped[backend], case, criterion) if backend in swapped else None
        if judgement is None or judgement.outcome is Outcome.ERROR:
            return "", backend
        if not swapped[backend].probe.swapped:
            return "no stage: it never calls torch.compile with one of torch's backends", None
        others = f"; passes with {' and '.join(passed)}" if passed else ""
        if judgement.outcome is Outcome.REPRODUCES and not passed:
            control = UNCOMPILED in swapped and judge(swapped[UNCOMPILED], case, criterion)
            if not control or control.outcome is Outcome.ERROR:
                return "", UNCOMPILED
            if control.outcome is Outcome.REPRODUCES:
                return "no stage: it fails with those calls of torch.compile taken out too", None
        if judgement.outcome is Outcome.REPRODUCES:
            return f'first fails in {stage} (backend="{backend}"){others}', None
        if judgement.outcome is not Outcome.PASSES:
            reason = first_line(judgement.reason, 100)
            return f'stage unclear: no verdict with backend="{backend}" ({reason}){others}', None
        passed.append(backend)
    return "stage unclear: it passes with each backend, so it may need its own or be flaky", None

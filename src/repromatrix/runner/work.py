"""Which attempts are still owed. Pure."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from repromatrix.judge.outcome import needs_isolated_retry
from repromatrix.model.case import Case
from repromatrix.model.cell import Trial, torch_order
from repromatrix.model.records import (
    Conditions,
    Host,
    Limits,
    Resolution,
    SetupFailure,
    SetupFailureKind,
    now,
)
from repromatrix.model.verdict import Result, Verdict


@dataclass(frozen=True)
class Job:
    case: Case
    # What was known when the job was made.
    result: Result
    # Set to find the stage that a bug shows in. The attempt is then no part of an outcome.
    compile_backend: str = ""

    @property
    def trial(self) -> Trial:
        return self.result.trial

    @property
    def requirements(self) -> tuple[str, ...]:
        return self.case.requirements(self.trial.vary)

    def failure(self, kind: SetupFailureKind, detail: str) -> SetupFailure:
        return SetupFailure(
            now(), self.trial, self.result.platform, self.requirements, kind, detail
        )


def conditions_for(resolution: Resolution, host: Host) -> Conditions:
    return Conditions(host, resolution.build, resolution.packages)


def is_reusable(result: Result, conditions: Conditions, limits: Limits) -> bool:
    if not result.attempts or result.later_error:
        return False
    last = result.attempts[-1]
    if last.conditions != conditions or needs_isolated_retry(last):
        return False
    if last.ending.stopped_by == "time":
        return limits.base_seconds <= last.limits.base_seconds
    return last.ending.stopped_by != "memory" or limits.memory <= last.limits.memory


def starts_patient(result: Result, conditions: Conditions, limits: Limits) -> bool:
    """A trial that has just hit these limits goes straight to running alone."""
    if not result.attempts:
        return False
    last = result.attempts[-1]
    is_alike = (
        last.conditions == conditions and replace(last.limits, isolated_retry=False) == limits
    )
    return is_alike and needs_isolated_retry(replace(last, limits=limits))


def owed_confirmations(
    verdicts: Iterable[Verdict], up_to: str | None
) -> dict[tuple[Trial, str], list[Job]]:
    """For each side of each change, with its platform, one job for each attempt that it lacks.

    Changes past the torch version `up_to` wait, since results to come may move them.
    """
    owed = {}
    for verdict in verdicts:
        needed = verdict.confirmations
        for change in (change for history in verdict.histories for change in history.changes):
            if up_to and torch_order(change.after.torch) > torch_order(up_to):
                continue
            for side in (change.before, change.after):
                # A side that keeps ending inconclusively stays unconfirmed, not retried for ever.
                missing = min(needed - side.agreeing, 2 * needed - len(side.attempts))
                if missing > 0:
                    owed[side.trial, side.platform] = [Job(verdict.case, side)] * missing
    return owed

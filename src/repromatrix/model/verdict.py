"""What the raw facts mean. Computed on every read, and never stored."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from repromatrix.model.case import Case
from repromatrix.model.cell import Pins, Trial
from repromatrix.model.records import Attempt, IssueState
from repromatrix.model.signature import Signature


class Outcome(StrEnum):
    REPRODUCES = "reproduces"
    PASSES = "passes"
    FLAKY = "flaky"
    FAILS_DIFFERENTLY = "fails-differently"
    UNSUPPORTED = "unsupported"
    NOT_RUN = "not-run"
    ERROR = "error"


CONCLUSIVE = frozenset({Outcome.REPRODUCES, Outcome.PASSES})
SHOWS_BUG = frozenset({Outcome.REPRODUCES, Outcome.FLAKY})
# These say something of the bug itself.
ABOUT_THE_BUG = CONCLUSIVE | SHOWS_BUG
MEASURED = ABOUT_THE_BUG | {Outcome.FAILS_DIFFERENTLY}


class Status(StrEnum):
    """In order of precedence: a case takes the first that one of its histories has."""

    REGRESSED = "regressed"
    REGRESSED_IN_PRERELEASE = "regressed-in-prerelease"
    OPEN = "open"
    FLAKY = "flaky"
    FIXED_IN_PRERELEASE = "fixed-in-prerelease"
    FIXED = "fixed"
    NOT_REPRODUCED = "not-reproduced"
    INCONCLUSIVE = "inconclusive"


@dataclass(frozen=True, slots=True)
class Result:
    """A trial's outcome on one platform, with the evidence for it."""

    trial: Trial
    platform: str
    outcome: Outcome
    reason: str
    # The like attempts behind the outcome, oldest first.
    attempts: tuple[Attempt, ...] = ()
    reproduced: int = 0
    passed: int = 0
    # The attempt that best shows the outcome.
    evidence: Attempt | None = None
    signature: Signature | None = None
    failed_differently: int = 0
    stale: bool = False
    # A newer try that failed on our side, and so did not replace this result.
    later_error: str = ""
    # The opposite outcome, if another machine, image or source of torch gave it earlier.
    elsewhere: Outcome | None = None
    # Which stage of the compiler the bug first shows in, if that was looked for.
    stage: str = ""

    @property
    def torch(self) -> str:
        return self.trial.cell.torch

    @property
    def was_tried(self) -> bool:
        """Trying again would tell no more, as it might after a failure on our side."""
        return bool(self.attempts) or self.outcome is Outcome.UNSUPPORTED

    @property
    def is_installable(self) -> bool:
        """It ran on a torch that we installed, and not on an interpreter's or an image's own."""
        return bool(self.attempts) and self.attempts[-1].conditions.build.source in (
            "pytorch",
            "pypi",
        )

    @property
    def agreeing(self) -> int:
        return self.passed if self.outcome is Outcome.PASSES else self.reproduced


@dataclass(frozen=True)
class Difference:
    name: str
    before: str
    after: str
    is_library: bool = False


@dataclass(frozen=True)
class Change:
    kind: Literal["fixed", "regressed"]
    before: Result
    after: Result
    exact: bool
    confirmed: bool
    differences: tuple[Difference, ...]

    @property
    def is_torchs_doing(self) -> bool:
        """No library changed with it, and no other machine contradicts one of its sides."""
        is_disputed = self.before.elsewhere or self.after.elsewhere
        return not is_disputed and not any(one.is_library for one in self.differences)

    @property
    def is_firm(self) -> bool:
        return self.confirmed and self.is_torchs_doing


@dataclass(frozen=True)
class History:
    platform: str
    device: str
    python: str
    vary: Pins
    status: Status
    # One result for each torch version, oldest first.
    points: tuple[Result, ...]
    changes: tuple[Change, ...]


@dataclass(frozen=True)
class Verdict:
    case: Case
    status: Status
    summary: str
    # The one that the summary tells comes first.
    histories: tuple[History, ...]
    results: tuple[Result, ...]
    # How many agreeing attempts confirm one side of a change.
    confirmations: int
    # The torch versions known to exist, measured or not.
    releases: frozenset[str]
    upstream: IssueState | None = None

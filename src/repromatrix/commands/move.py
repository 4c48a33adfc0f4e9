"""What `check --to` finds: the known bugs that a move changes, by whether a project uses them."""

from dataclasses import dataclass

from repromatrix.analysis.exposure import Setup
from repromatrix.analysis.moves import Effect, effect_of_move, is_thinly_measured
from repromatrix.analysis.timeline import State
from repromatrix.analysis.verdict import Verdict
from repromatrix.commands.usage import COMPILE, Usage
from repromatrix.model.errors import InputError
from repromatrix.report.document import Document

_KEYS = {
    Effect.BREAKS: "brings",
    Effect.MAY_BREAK: "may_bring",
    Effect.LEAVES_BROKEN: "leaves",
    Effect.FIXES: "fixes",
}
KINDS = (*_KEYS.values(), "no_verdict")


@dataclass(frozen=True)
class MoveCheck:
    setup: Setup
    end: str
    usage: Usage
    is_thin: bool
    # Both by what the move does to them: the bugs in what the project uses, and the rest.
    used: dict[str, list[Verdict]]
    others: dict[str, list[Verdict]]

    @classmethod
    def of(cls, bugs: list[Verdict], setup: Setup, end: str, usage: Usage) -> "MoveCheck":
        start = setup.torch
        if start == end:
            raise InputError(f"You have torch {end} already. Name another version with --to.")
        used: dict[str, list[Verdict]] = {key: [] for key in KINDS}
        others: dict[str, list[Verdict]] = {key: [] for key in KINDS}
        for bug in bugs:
            is_unknown = bug.at(end).state is State.UNKNOWN
            if key := _KEYS.get(effect_of_move(bug, start, end).effect, "no_verdict" * is_unknown):
                (used if usage.of(bug.case) else others)[key].append(bug)
        for some in used.values():
            # A bug that only torch.compile ties to the project is the least likely to be met.
            some.sort(key=lambda bug: usage.of(bug.case) == [COMPILE])
        is_thin = is_thinly_measured(sum(bug.at(end).is_measured for bug in bugs), len(bugs))
        return cls(setup, end, usage, is_thin, used, others)

    def document(self) -> Document:
        uses = {
            key: [{"id": bug.case.id, "uses": self.usage.of(bug.case)} for bug in bugs]
            for key, bugs in self.used.items()
        }
        others = {key: [bug.case.id for bug in bugs] for key, bugs in self.others.items()}
        return {"to": self.end, "thinly_measured": self.is_thin, "used": uses, "others": others}

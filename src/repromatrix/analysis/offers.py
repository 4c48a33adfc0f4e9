"""Which release to move to, to be rid of one bug without getting another."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from repromatrix.analysis.moves import Effect, effect_of_move, is_thinly_measured
from repromatrix.analysis.timeline import Finding, State
from repromatrix.analysis.verdict import Verdict
from repromatrix.model.case import Case
from repromatrix.model.version import as_version


@dataclass(frozen=True, eq=False)
class Offer:
    """A move, and the bugs that its end has. Inferred effects count here too."""

    start: str
    end: str
    breaks: list[Case]
    may_break: list[Case]
    stays: list[Case]
    # How many bugs have no verdict on the end, of those that the start is not known to have.
    unknown: int
    # Most of what it says of the end is inferred.
    is_thin: bool

    @property
    def is_downgrade(self) -> bool:
        return as_version(self.end) < self.start

    @property
    def breaks_nothing(self) -> bool:
        return not (self.breaks or self.may_break)


class Offers:
    """The moves from any of some versions to the releases among them."""

    def __init__(self, bugs: Sequence[Verdict], versions: Iterable[str]) -> None:
        self._bugs = bugs
        self._findings: dict[str, dict[str, Finding]] = {
            version: {bug.case.id: bug.at(version) for bug in bugs}
            for version in sorted(set(map(as_version, versions)))
        }
        self._offers: dict[tuple[str, str], Offer] = {}

    def state(self, case: str, version: str) -> State:
        return self._findings[version][case].state

    def newest_with(self, case: str) -> str | None:
        versions = reversed(self._findings)
        return next((one for one in versions if self.state(case, one) is State.AFFECTED), None)

    def for_bug(self, case: str, start: str) -> list[Offer]:
        """The nearest fix, and if that breaks something, the nearest that does not.

        The nearest fix is a downgrade only if no upgrade is one.
        """
        line = [one for one in self._findings if one == start or as_version(one).is_release]
        place = line.index(start)
        ends = line[place + 1 :] + line[:place][::-1]
        fixes = [end for end in ends if self.state(case, end) is State.CLEAR]
        if not fixes:
            return []
        nearest = self._offer(start, fixes[0])
        if nearest.breaks_nothing:
            return [nearest]
        # Of two that are as near, the upgrade stays first.
        fixes.sort(key=lambda end: abs(line.index(end) - place))
        offers = (self._offer(start, end) for end in fixes)
        harmless = next((offer for offer in offers if offer.breaks_nothing), None)
        return [nearest, harmless] if harmless else [nearest]

    def _offer(self, start: str, end: str) -> Offer:
        if (start, end) not in self._offers:
            cases, unknown = defaultdict(list), 0
            for bug in self._bugs:
                before, after = self.state(bug.case.id, start), self.state(bug.case.id, end)
                unknown += before is not State.AFFECTED and after is State.UNKNOWN
                if after is State.AFFECTED:
                    cases[effect_of_move(bug, start, end).effect].append(bug.case)
            measured = sum(finding.is_measured for finding in self._findings[end].values())
            self._offers[start, end] = Offer(
                start,
                end,
                cases[Effect.BREAKS],
                cases[Effect.MAY_BREAK],
                cases[Effect.LEAVES_BROKEN],
                unknown,
                is_thinly_measured(measured, len(self._bugs)),
            )
        return self._offers[start, end]

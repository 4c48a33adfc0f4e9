"""What a move between two versions does, for the upgrade view and for `diff`."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from repromatrix.analysis.moves import Effect, Move, effect_of_move, is_thinly_measured, move_key
from repromatrix.analysis.offers import Offer, Offers
from repromatrix.analysis.timeline import State
from repromatrix.analysis.verdict import Verdict
from repromatrix.model.text import count, listing
from repromatrix.model.verdict import Outcome
from repromatrix.model.version import TorchVersion, as_version
from repromatrix.privacy import publishable
from repromatrix.report.document import Document
from repromatrix.report.known import describe_offers
from repromatrix.report.labels import bugs, describe_timeline, file_stem
from repromatrix.report.strips import OUTCOME_CLASSES
from repromatrix.report.wording import describe_change

_MEASURED = {
    Effect.BREAKS: "Breaks",
    Effect.FIXES: "Fixes",
    Effect.LEAVES_BROKEN: "Leaves broken",
    Effect.UNAFFECTED: "Passes on both",
}
_INFERRED = {f"inferred-{name}": f"Probably {title.lower()}" for name, title in _MEASURED.items()}
SECTIONS: dict[str, str] = {
    **{effect: title for effect, title in _MEASURED.items() if effect is not Effect.UNAFFECTED},
    **_INFERRED,
    Effect.MAY_BREAK: "May break or leave broken",
    Effect.UNMEASURED: "Leaves unmeasured",
    Effect.UNAFFECTED: _MEASURED[Effect.UNAFFECTED],
}


class MoveView(NamedTuple):
    verdict: Verdict
    section: str
    move: Move
    before: Outcome
    after: Outcome
    note: str


class Overview(NamedTuple):
    """A move in sentences."""

    remaining: str
    coverage: str
    measured: str
    inferred: str
    is_thin: bool


def _view(verdict: Verdict, start: str, end: str) -> MoveView:
    move = effect_of_move(verdict, start, end)
    section, timeline = "inferred-" * move.is_inferred + move.effect, move.timeline
    if timeline is None:
        return MoveView(verdict, section, move, Outcome.NOT_RUN, Outcome.NOT_RUN, "")
    notes = [describe_timeline(timeline, verdict), *map(describe_change, move.changes)]
    if move.effect not in _MEASURED and move.is_measured_on_both and not move.changes:
        notes.append("no firm change lies between them")
    if move.effect is Effect.FIXES and (assumed := verdict.assumed_pythons(timeline, end)):
        notes.append(f"not measured on Python {listing(assumed)}")
    before, after = timeline.outcome_on(start), timeline.outcome_on(end)
    return MoveView(verdict, section, move, before, after, "; ".join(notes))


def sort_into_sections(verdicts: list[Verdict], start: str, end: str) -> dict[str, list[MoveView]]:
    sections: dict[str, list[MoveView]] = {name: [] for name in SECTIONS}
    for verdict in bugs(verdicts):
        view = _view(verdict, start, end)
        sections[view.section].append(view)
    return sections


def direction(start: str, end: str) -> str:
    return "Downgrade" if as_version(end) < start else "Upgrade"


def overview_of(sections: dict[str, list[MoveView]]) -> Overview:
    views = (view for some in sections.values() for view in some)
    return _overview(Counter((view.section, view.move.is_measured_on_both) for view in views))


def _overview(counts: Counter[tuple[str, bool]]) -> Overview:
    """`counts` is by section, and by whether the case was measured on both versions."""
    sizes = {name: counts[name, True] + counts[name, False] for name in SECTIONS}
    total, both = counts.total(), sum(counts[name, True] for name in SECTIONS)
    is_thin = is_thinly_measured(both, total)
    coverage = (
        f"{both or 'None'} of {count(total, 'case')} had a conclusive result on both versions"
    )
    if is_thin:
        coverage += ", so the measurements cannot show that this move is safe"

    def sizes_of(titles: Iterable[tuple[str, str]], with_zeros: bool) -> str:
        return ", ".join(
            f"{t.lower()} {sizes[name]}" for name, t in titles if sizes[name] or with_zeros
        )

    kept = {
        "new": sizes[Effect.BREAKS] + sizes["inferred-breaks"],
        "on both versions": sizes[Effect.LEAVES_BROKEN] + sizes["inferred-leaves-broken"],
        "possibly new": sizes[Effect.MAY_BREAK],
    }
    kinds = listing([f"{number} {words}" for words, number in kept.items() if number])
    # Where little was measured, "breaks 0" would read as good news.
    measured, inferred = (
        sizes_of(_MEASURED.items(), not is_thin),
        sizes_of(_INFERRED.items(), False),
    )
    return Overview(
        kinds and f"After this move you have {count(sum(kept.values()), 'known bug')}: {kinds}.",
        f"{coverage}.",
        f"Measured: {measured or 'nothing'}.",
        inferred and f"Inferred from the nearest versions: {inferred}.",
        is_thin,
    )


def offer_lines(offers: Offers, case: str, start: str) -> list[tuple[str, Offer | None]]:
    if offers.state(case, start) is State.CLEAR:
        return [(f"It does not show on {start}.", None)]
    if offers.state(case, start) is State.UNKNOWN:
        return [(f"There is no verdict on whether {start} has it.", None)]
    offered = offers.for_bug(case, start)
    return describe_offers(offered, name=lambda cases: count(len(cases), "other case"))


def upgrade_data(verdicts: list[Verdict], versions: Sequence[str], offers: Offers) -> Document:
    """Every answer that upgrade.js can show, so that it only has to look one up."""
    cases = [_answers(verdict, versions) for verdict in bugs(verdicts)]
    places = {verdict.case.id: place for place, verdict in enumerate(bugs(verdicts))}
    # Many pairs of versions, and many bugs, share their words. Each stands once, by its number.
    numbers: dict[Hashable, int] = {}

    def number(value: Hashable) -> int:
        return numbers.setdefault(value, len(numbers))

    def pair(start: int, end: int) -> list[int]:
        answers = (
            one["answers"][one["table"][one["rows"][start]][one["rows"][end]]] for one in cases
        )
        overview = _overview(Counter(answer[:2] for answer in answers))
        return list(map(number, (direction(versions[start], versions[end]), *overview)))

    def line(words: str, offer: Offer | None) -> int:
        costs = (offer.breaks, offer.may_break) if offer else ()
        broken = (tuple(places[case.id] for case in some) for some in costs)
        return number((words, offer and offer.end, *broken))

    for name, case in zip(places, cases, strict=True):
        case["offers"] = [[line(*one) for one in offer_lines(offers, name, v)] for v in versions]
    pairs = [[pair(start, end) for end in range(len(versions))] for start in range(len(versions))]
    names = _other_names(versions)
    return {
        "versions": versions,
        "names": names,
        "cases": cases,
        "pairs": pairs,
        "words": [*numbers],
    }


def _other_names(versions: Sequence[str]) -> dict[str, str]:
    """A minor, `latest`, `rc` and `nightly` each mean the newest version of their kind."""
    names: dict[str, str] = {}
    for version in map(TorchVersion, versions):
        if version.is_release:
            names["{}.{}".format(*version.minor)] = names["latest"] = version
        else:
            names[version.channel] = version
    return names


def _answers(verdict: Verdict, versions: Sequence[str]) -> Document:
    """Versions that are alike for this case share a row and a column of its table."""
    keys = [move_key(verdict, version) for version in versions]
    examples = dict(zip(keys, versions, strict=True))
    answers: dict[tuple[object, ...], int] = {}
    table = []
    for start in examples.values():
        views = [_view(verdict, start, end) for end in examples.values()]
        table.append([answers.setdefault(_as_answer(view), len(answers)) for view in views])
    rows = list(examples)
    return {
        "page": file_stem(verdict.case.id),
        "rows": [rows.index(key) for key in keys],
        "table": table,
        "answers": list(answers),
    }


def _as_answer(view: MoveView) -> tuple[object, ...]:
    marks = OUTCOME_CLASSES[view.before], OUTCOME_CLASSES[view.after]
    return view.section, view.move.is_measured_on_both, *marks, publishable(view.note)

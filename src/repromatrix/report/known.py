"""The answer of `check`, in words and as a document. The pages share the words."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from repromatrix.analysis.contrasts import CUDA, PYTHON
from repromatrix.analysis.exposure import Exposure, Risk, Setup
from repromatrix.analysis.offers import Offer
from repromatrix.analysis.timeline import State
from repromatrix.analysis.verdict import Verdict
from repromatrix.model.case import Case
from repromatrix.model.text import count, listing
from repromatrix.privacy import publishable
from repromatrix.report.document import Document


def _ids(cases: Sequence[Case]) -> str:
    return listing([case.id for case in cases], most=5)


def describe_offers(
    offers: Sequence[Offer], python: str | None = None, name: Callable[[Sequence[Case]], str] = _ids
) -> list[tuple[str, Offer | None]]:
    """Sentences, each with the offer that it makes, if any. `name` words the cases that break."""
    lines: list[tuple[str, Offer | None]] = []
    for offer in offers:
        move = "Downgrading to {} avoids it" if offer.is_downgrade else "Upgrading to {} fixes it"
        verbs = {"breaks": offer.breaks, "may break": offer.may_break}
        costs = [f"{verb} {name(cases)}" for verb, cases in verbs.items() if cases]
        cost = f"but {', and '.join(costs)}" if costs else "and breaks no other known case"
        notes = [f"both versions have {count(len(offer.stays), 'other bug')}"] * bool(offer.stays)
        notes += ["few cases were measured on it"] * offer.is_thin
        notes += [f"no verdict on {count(offer.unknown, 'case')}"] * bool(offer.unknown)
        caveat = f" ({'; '.join(notes)})" if notes else ""
        lines.append((f"{move.format(offer.end)}, {cost}{caveat}.", offer))
    none = f"No release for Python {python}" if python else "No release"
    if not offers:
        lines.append((f"{none} is known to be free of it.", None))
    elif not offers[-1].breaks_nothing:
        lines.append((f"{none} is known to avoid it without bringing another bug.", None))
    return lines


def describe_setup(setup: Setup) -> str:
    return f"torch {setup.torch}" + (f" on Python {setup.python}" if setup.python else "")


def describe_platforms(verdicts: Sequence[Verdict]) -> str:
    names = sorted({r.platform for one in verdicts for r in one.results if r.attempts})
    words = [name.capitalize().replace("-", " on ", 1).replace("_", "-") for name in names]
    return f"They were measured on {listing(words)}."


def exposure_note(exposure: Exposure, torch: str) -> str:
    """How far the answer for this environment goes beyond what was measured."""
    finding, notes = exposure.here.at(torch), []
    if finding.state is not State.AFFECTED:
        notes.append(f"There is no verdict on {torch}, but a version next to it has the bug.")
    elif not finding.is_measured:
        notes.append(f"It was not measured on {torch}, but the versions on both sides have it.")
    for axis, value in exposure.untested:
        doubt = f"and has not been settled for your {value}" if value else "which you do not have"
        notes.append(f"It may depend on {_axis_name(axis)}, {doubt}.")
    return " ".join(notes)


def describe_ruled_out(exposures: list[Exposure]) -> Iterator[str]:
    """A sentence for each reason."""
    by_reason = defaultdict(list)
    for one in exposures:
        if one.ruled_out_by:
            by_reason[one.ruled_out_by].append(one.verdict.case.id)
    for (axis, value), cases in by_reason.items():
        name = _axis_name(axis)
        reason = f"{name} {value} is spared" if value else f"you have no {name}"
        yield publishable(f"Left out, because {reason}: {', '.join(cases)}.")


def _axis_name(axis: str) -> str:
    return {PYTHON: "Python", CUDA: "CUDA"}.get(axis, axis)


def offer_document(offer: Offer) -> Document:
    return {
        "torch": offer.end,
        "downgrade": offer.is_downgrade,
        "breaks": [case.id for case in offer.breaks],
        "may_break": [case.id for case in offer.may_break],
        "no_verdict": offer.unknown,
        "thinly_measured": offer.is_thin,
    }


def risk_title(risk: Risk, number: int, setup: Setup) -> str:
    bugs, where = count(number, "known bug"), describe_setup(setup)
    if risk is Risk.MAY_AFFECT:
        return f"{bugs} may affect {where}"
    if not number:
        return f"No known bug has been shown to affect {where}"
    return f"{bugs} affect{'s' * (number == 1)} {where}"

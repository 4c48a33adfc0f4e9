"""What moving from one torch version to another does to the cases, as `diff` prints it."""

from collections.abc import Iterator

from rich.text import Text

from repromatrix.analysis.moves import Effect
from repromatrix.analysis.verdict import Verdict
from repromatrix.matrix.axes import parse_torch
from repromatrix.model.errors import InputError
from repromatrix.model.verdict import MEASURED
from repromatrix.privacy import publishable
from repromatrix.report.document import Document
from repromatrix.report.labels import torch_versions
from repromatrix.report.upgrade import SECTIONS, direction, overview_of, sort_into_sections

# A case whose effect is inferred or unsettled is under "unmeasured".
_GROUPS: dict[str, str] = {
    Effect.BREAKS: "newly_broken",
    Effect.FIXES: "fixed",
    Effect.LEAVES_BROKEN: "still_broken",
    Effect.UNMEASURED: "unmeasured",
    Effect.UNAFFECTED: "passes_on_both",
}


def measured_version(verdicts: list[Verdict], text: str, origin: str) -> str:
    """Returns the newest version that `text` admits and on which anything was measured."""
    selector = parse_torch(text, origin)
    measured = [{r.torch for r in one.results if r.outcome in MEASURED} for one in verdicts]
    versions = [v for v in torch_versions(verdicts) if any(v in some for some in measured)]
    releases = [version for version in versions if version.is_release]
    admitted = releases if selector.kind == "latest" else list(filter(selector.admits, versions))
    if not admitted:
        others = f"Choose from {', '.join(releases)}. " if releases else ""
        raise InputError(
            f"{origin}: nothing is measured on torch {text}. {others}"
            f"In a project with cases, `repromatrix run --torch '{selector.text}'` measures it."
        )
    return admitted[-1]


def diff_document(verdicts: list[Verdict], start: str, end: str) -> Document:
    views = [view for some in sort_into_sections(verdicts, start, end).values() for view in some]
    document: Document = {
        "from": start,
        "to": end,
        "total": len(views),
        "not_measured_on_both": sum(not view.move.is_measured_on_both for view in views),
    }
    document |= {key: [] for key in _GROUPS.values()}
    for view in views:
        case, move = view.verdict.case, view.move
        document[_GROUPS.get(view.section, "unmeasured")].append(
            {
                "id": case.id,
                "title": publishable(case.title),
                "note": publishable(view.note),
                "inferred": _GROUPS[move.effect] if move.is_inferred else None,
            }
        )
    return document


def diff_lines(verdicts: list[Verdict], start: str, end: str) -> Iterator[Text]:
    sections = sort_into_sections(verdicts, start, end)
    overview = overview_of(sections)
    yield Text(f"{direction(start, end)} from torch {start} to {end}", "bold")
    for line in filter(None, overview[:-1]):
        yield Text(line, "yellow" if overview.is_thin and line == overview.coverage else "")
    for name, views in sections.items():
        if views and not name.endswith(Effect.UNAFFECTED):
            yield Text(f"\n{SECTIONS[name]}: {len(views)}", "bold")
            for view in views:
                note = f"  ({view.note})" if view.note else ""
                yield Text(publishable(f"  {view.verdict.case.id}{note}"))

"""What moving from one torch version to another does to the cases, as a document."""

from repromatrix.analysis.moves import Effect
from repromatrix.analysis.verdict import Verdict
from repromatrix.matrix.axes import parse_torch
from repromatrix.model.cell import Channel, channel_of
from repromatrix.model.errors import InputError
from repromatrix.model.verdict import MEASURED
from repromatrix.privacy import publishable
from repromatrix.report.document import Document
from repromatrix.report.labels import torch_versions
from repromatrix.report.upgrade import sort_by_effect

DIFF_GROUPS = {
    Effect.BREAKS: "newly_broken",
    Effect.FIXES: "fixed",
    Effect.LEAVES_BROKEN: "still_broken",
    Effect.UNMEASURED: "unmeasured",
    Effect.UNAFFECTED: "passes_on_both",
}


def measured_version(verdicts: list[Verdict], text: str, origin: str) -> str:
    """The newest that `text` admits, of those on which anything was measured."""
    selector = parse_torch(text, origin)
    measured = [{r.torch for r in one.results if r.outcome in MEASURED} for one in verdicts]
    versions = [v for v in torch_versions(verdicts) if any(v in some for some in measured)]
    releases = [version for version in versions if channel_of(version) is Channel.STABLE]
    admitted = releases if selector.kind == "latest" else list(filter(selector.admits, versions))
    if not admitted:
        others = f", or choose from {', '.join(releases)}" if releases else ""
        raise InputError(
            f"{origin}: nothing is measured on torch {text}. "
            f"Run `repromatrix run --torch '{selector.text}'`{others}."
        )
    return admitted[-1]


def diff_document(verdicts: list[Verdict], start: str, end: str) -> Document:
    groups = sort_by_effect(verdicts, start, end)
    views = [view for group in groups.values() for view in group]
    document: Document = {
        "from": start,
        "to": end,
        "total": len(views),
        "not_measured_on_both": sum(not view.move.is_measured_on_both for view in views),
    }
    for effect, key in DIFF_GROUPS.items():
        document[key] = [
            {
                "id": view.verdict.case.id,
                "title": publishable(view.verdict.case.title),
                "note": publishable(view.note),
            }
            for view in groups[effect]
        ]
    return document

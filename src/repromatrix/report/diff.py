"""What moving from one torch version to another does to the cases, as a document."""

from repromatrix.analysis.moves import Effect
from repromatrix.matrix.axes import parse_torch
from repromatrix.model.cell import Channel, channel_of
from repromatrix.model.errors import InputError
from repromatrix.model.verdict import MEASURED, Verdict
from repromatrix.privacy import publishable
from repromatrix.report.document import Document
from repromatrix.report.upgrade import sort_by_effect
from repromatrix.report.vocabulary import torch_versions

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
    return {"from": start, "to": end} | {
        key: [
            {
                "id": one.verdict.case.id,
                "title": publishable(one.verdict.case.title),
                "note": publishable(one.note),
            }
            for one in groups[effect]
        ]
        for effect, key in DIFF_GROUPS.items()
    }

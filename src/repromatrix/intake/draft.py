"""Puts a case together from a report."""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass

from packaging.version import InvalidVersion, Version

from repromatrix.cases.block import find_block
from repromatrix.cases.guess import imported_packages, needs_cuda, parse_code
from repromatrix.cases.header import parse_header
from repromatrix.cases.load import parse_case
from repromatrix.intake.needs import needs_of
from repromatrix.intake.pieces import Piece, pieces_of
from repromatrix.intake.repro import Repro, choose_repro
from repromatrix.intake.sources import Report
from repromatrix.intake.symptom import symptom_in
from repromatrix.model.case import Case, Symptom, package_name
from repromatrix.model.text import count, first_line
from repromatrix.verdicts.wording import listing

_VERSION = r"v?([12]\.\d{1,2}(?:\.\d+(?:\.dev\d{8}|a0|rc\d)?)?)(?![\d.]?\d)"
# From the surest to the loosest: collect_env, a package listing, a phrase, one word.
_REPORTED = [
    re.compile(pattern + _VERSION, re.IGNORECASE | re.MULTILINE)
    for pattern in (
        r"PyTorch version\W{1,6}",
        r"^(?:\[\w+\] )?(?:py)?torch(?:==|=|[ \t]+)",
        r"^\W{0,6}Versions?\W{1,20}(?:(?:py)?torch\W{1,4})?",
        r"(?<![\w-])(?:py)?torch(?:\.__version__| version| nightly)?[ :=`'\"(-]{1,6}",
    )
]
_MAX_STEM_WORDS = 7
_FILLER = {"a", "an", "the", "bug", "is", "when", "with", "in", "on", "of", "to", "for", "and"}


@dataclass(frozen=True)
class Draft:
    case: Case
    # What a person must do before its verdict can be trusted.
    needs: list[str]
    # What was done to the code, or left out.
    notes: list[str]


def draft_case(report: Report) -> Draft:
    pieces = [piece for post in report.posts for piece in pieces_of(post)]
    repro, name = choose_repro(pieces, report.name), report.name
    text = "\n".join(post.text for post in report.posts)
    block, tree = find_block(repro.code, name), parse_code(repro.code, name)
    header = parse_header(block.toml, name)
    known, unknown = imported_packages(tree)
    declared = set(map(package_name, header.dependencies))

    source = repro.code.rstrip() + "\n"
    if "tool.repromatrix" not in block.toml:
        added = sorted({"torch", *known.values()} - declared, key=lambda one: (one != "torch", one))
        is_pinned = any(re.match(r"torch==", one) for one in header.dependencies)
        top = {
            "requires-python": header.requires_python,
            "dependencies": [*header.dependencies, *added],
        }
        settings = {
            "title": first_line(" ".join(report.title.split())),
            "issue": report.link,
            "reported": "" if is_pinned else _reported_version(text),
            "device": "cuda" if needs_cuda(tree) else "any" if "cuda" in source else "cpu",
            "symptom": {
                k: v for k, v in asdict(_symptom(pieces, repro, report.title)).items() if v
            },
        }
        lines = ["/// script", *_toml(top), "", "[tool.repromatrix]", *_toml(settings), "///"]
        source = (
            "".join(f"# {line}".rstrip() + "\n" for line in lines) + block.body.strip("\n") + "\n"
        )
    case = parse_case(source, _stem(report), name)

    unknown = [one for one in unknown if one.lower().replace("_", "-") not in declared]
    needs = [
        *[f"it never defines or imports {listing(repro.undefined[:10])}: add that"]
        * bool(repro.undefined),
        *[f"it imports {listing(unknown)}: add the package to `dependencies`"] * bool(unknown),
        *needs_of(case, block.body, tree, text),
    ]
    foreign = sorted(declared - {"torch", "numpy", *known.values()})
    notes = [
        *[f"it lacked imports, so these were added: {'; '.join(repro.added_imports)}"]
        * bool(repro.added_imports),
        *[f"the report has {count(repro.rivals, 'other script')}, left out"] * bool(repro.rivals),
        *[f"its own header installs {listing(foreign)}: check that you trust it"] * bool(foreign),
    ]
    return Draft(case, needs, notes)


def _symptom(pieces: list[Piece], repro: Repro, title: str) -> Symptom:
    """From the first error after the repro, or else the last one before it."""
    nearest_first = [*pieces[repro.place + 1 :], *reversed(pieces[: repro.place])]
    texts = [*(piece.text for piece in nearest_first if not (piece.is_code or piece.flaw)), title]
    return next(filter(None, map(symptom_in, texts)), Symptom())


def _reported_version(text: str) -> str:
    for pattern in _REPORTED:
        if found := pattern.search(text):
            try:
                return Version(found[1]).public
            except InvalidVersion:
                continue
    return ""


def _toml(table: Mapping[str, object]) -> list[str]:
    def value(one: object) -> str:
        if isinstance(one, dict):
            return f"{{ {', '.join(_toml(one))} }}"
        return json.dumps(one, ensure_ascii=False)

    return [f"{key} = {value(one)}" for key, one in table.items() if one]


def _stem(report: Report) -> str:
    title = re.sub(r"(?i)\[[^\]]*\]|`?torch\.compile`?|\btorch\.", " ", report.title)
    words = re.findall(r"[a-z0-9]+", (report.stem or title).lower())
    words = (
        words if report.stem else [word for word in words if word not in _FILLER][:_MAX_STEM_WORDS]
    )
    return "-".join(words)[:80].strip("-") or "-".join(["case", *re.findall(r"\d+$", report.link)])

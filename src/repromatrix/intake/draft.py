"""Puts a case together from a report."""

import ast
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass

from packaging.version import InvalidVersion, Version

from repromatrix.cases.block import find_block
from repromatrix.cases.guess import imported_packages, needs_cuda, parse_code
from repromatrix.cases.header import parse_header
from repromatrix.cases.load import parse_case
from repromatrix.cases.overrides import Overrides
from repromatrix.cases.schema import Header, checked_requirement
from repromatrix.intake.needs import gaps_in, needs_of
from repromatrix.intake.pieces import Piece, pieces_of
from repromatrix.intake.repro import Repro, choose_repro
from repromatrix.intake.sources import Report
from repromatrix.intake.symptom import symptom_in
from repromatrix.model.case import Case, Symptom, package_name
from repromatrix.model.errors import InputError
from repromatrix.model.text import count, first_line, listing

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
_MAX_LINES = 20_000
_NOTHING_GIVEN = Overrides()
_MAX_STEM_WORDS = 7
_FILLER = {"a", "an", "the", "bug", "is", "when", "with", "in", "on", "of", "to", "for", "and"}


@dataclass(frozen=True)
class Draft:
    case: Case
    # What a person must do before its verdict can be trusted.
    needs: list[str]
    # What was done to the code, or left out.
    notes: list[str]


def draft_case(report: Report, given: Overrides = _NOTHING_GIVEN) -> Draft:
    """What is `given` wins over what the report says."""
    if report.text.count("\n") > _MAX_LINES:
        raise InputError(f"{report.name}: over {_MAX_LINES} lines. Save the repro alone as a file.")
    try:
        return _draft(report, given)
    except RecursionError:
        raise InputError(f"{report.name}: its code is nested too deeply. Simplify it.") from None


def _draft(report: Report, given: Overrides) -> Draft:
    pieces = [piece for post in report.posts for piece in pieces_of(post)]
    repro, name = choose_repro(pieces, report.name), report.name
    block, tree = find_block(repro.code, name), parse_code(repro.code, name)
    own = parse_header(block.toml, name)
    if "tool.repromatrix" not in block.toml:
        symptom = given.symptom or asdict(_symptom(pieces, repro, report.title))
        source = _header(report, given, own, tree, symptom) + block.body.strip("\n")
    elif given == _NOTHING_GIVEN:
        source = repro.code.rstrip()
    else:
        raise InputError(f"{name}: it has a header of its own. Put those options in it.")
    case = parse_case(source + "\n", _stem(report), name)
    needs = [*gaps_in(case, repro, tree), *needs_of(case, block.body, tree, report.text)]
    return Draft(case, needs, list(_notes(repro, own, tree)))


def _header(
    report: Report, given: Overrides, own: Header, tree: ast.Module, symptom: Mapping[str, object]
) -> str:
    try:
        dependencies = [*own.dependencies, *map(checked_requirement, given.requirements)]
    except ValueError as problem:
        raise InputError(f"--with: {problem}.") from None
    declared = set(map(package_name, dependencies))
    imported = ["torch", *sorted(imported_packages(tree)[0].values())]
    is_pinned = any(text.startswith("torch==") for text in dependencies)
    top = {
        "requires-python": own.requires_python,
        "dependencies": dependencies + [name for name in imported if name not in declared],
    }
    settings = {
        "title": first_line(" ".join(report.title.split())),
        "issue": report.link,
        "reported": given.reported or ("" if is_pinned else _reported_version(report.text)),
        "device": "cuda" if needs_cuda(tree) else "any" if "cuda" in ast.dump(tree) else "cpu",
        "symptom": {key: value for key, value in symptom.items() if value},
    }
    lines = ["/// script", *_toml(top), "", "[tool.repromatrix]", *_toml(settings), "///"]
    return "".join(f"# {line}".rstrip() + "\n" for line in lines)


def _notes(repro: Repro, own: Header, tree: ast.Module) -> Iterator[str]:
    if repro.added_imports:
        yield f"it lacked imports, so these were added: {'; '.join(repro.added_imports)}"
    if repro.blocks_left_out:
        yield f"the report has {count(repro.blocks_left_out, 'other block')} of code, left out"
    usual = {"torch", "numpy", *imported_packages(tree)[0].values()}
    # A URL can put anything behind a usual name.
    if foreign := [
        text for text in own.dependencies if "@" in text or package_name(text) not in usual
    ]:
        yield f"its own header installs {listing(foreign)}: check that you trust it"


def _symptom(pieces: list[Piece], repro: Repro, title: str) -> Symptom:
    """From the first error after the repro, or else the last one before it."""
    # Beside a crash, a quoted exception is often the answer that the reporter wishes for.
    if (titled := symptom_in(title)) and titled.signal:
        return titled
    nearest_first = [*pieces[repro.place + 1 :], *reversed(pieces[: repro.place])]
    # A comment may tell of another version.
    nearest_first.sort(key=lambda piece: piece.is_comment)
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

"""Puts a case together from a report."""

import ast
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import filterfalse

from packaging.version import Version

from repromatrix.cases.block import find_block, write_block
from repromatrix.cases.guess import (
    accelerator_for,
    needed_packages,
    needs_cuda,
    parse_code,
    ranks_for,
)
from repromatrix.cases.header import parse_header
from repromatrix.cases.load import parse_case
from repromatrix.cases.overrides import Overrides
from repromatrix.cases.schema import Header, SymptomTable, checked_requirement
from repromatrix.intake.code import with_result_printed
from repromatrix.intake.costs import measurable
from repromatrix.intake.criteria import DIFFERS_FROM_EAGER, choose_symptoms
from repromatrix.intake.layouts import without_releases
from repromatrix.intake.magics import without_marks
from repromatrix.intake.needs import gaps_in, needs_of
from repromatrix.intake.outline import Outline
from repromatrix.intake.pieces import Piece, pieces_of
from repromatrix.intake.repro import Repro, choose_repro
from repromatrix.intake.sources import Report
from repromatrix.intake.topics import Topic, topics_of
from repromatrix.model.case import Case, package_name
from repromatrix.model.companions import comes_with_torch
from repromatrix.model.errors import InputError
from repromatrix.model.text import count, first_line, listing

_VERSION = r"v?(?a:([12]\.\d{1,2}(?:\.\d{1,3}(?:\.dev\d{8}|a0|rc\d)?)?))(?![\d.]?\d)"
# From the surest to the loosest: collect_env, a package listing, a phrase, one word, a bare build.
_REPORTED = [
    re.compile(pattern + _VERSION, re.IGNORECASE | re.MULTILINE)
    for pattern in (
        r"PyTorch version\W{1,6}",
        r"^(?:\[\w+\] )?(?:py)?torch(?:==|=|[ \t]+)",
        r"^\W{0,6}Versions?\W{1,20}(?:(?:py)?torch\W{1,4})?",
        r"(?<![\w-])(?:py)?torch(?:\.__version__| version| nightly)?[ :=`'\"(-]{1,6}",
        r"(?<![\w.])(?=[\d.]{5,8}(?:\.dev\d{8})?\+(?:cu\d|cpu))",
    )
]
# What introduces a version that does not have the bug.
_WORKS_ON = re.compile(
    r"(?i)(?<!not )(?<!longer )\b(?:(?:works|worked|fine|passes) (?:with|on|in)"
    r"|(?:upgrad|updat)\w+ from|than(?: with| on| in)?|compared (?:to|with)) $"
)
_ASSIGNMENT = re.compile(r"(\w+)=(\"[^\"\n]*\"|'[^'\n]*'|\S*) ")
_COMMAND = re.compile(
    rf"(?m)^[$ \t]*((?:(?:{_ASSIGNMENT.pattern})){{0,9}}(?:python3?|torchrun|pytest)) .*\.py"
)
_ARGUMENTS = re.compile(r"(?m)(?:^|`)[$ \t]*(?:\w+=\S* )*python3? \S+\.py\b([-\w =.,/]*)")
# These variables change what torch does. Those that only log or switch it off are left out.
_CHANGES_TORCH = re.compile(
    r"(?!.*(LOGS|TRACE|VERBOSE|DEBUG|DISABLE$|DIR$))((PY)?TORCH|OMP_|MKL_|ATEN_|PYTHONHASHSEED)\w*"
)
# Any other value of a script's own variable may be a path or a secret.
_SWITCH = re.compile(r"(?i)\d{1,4}|true|false|yes|no|on|off")
_MAX_LINES = 20_000
_NOTHING_GIVEN = Overrides()
_MAX_STEM_WORDS = 7
_FILLER = {"a", "an", "the", "bug", "is", "when", "with", "in", "on", "of", "to", "for", "and"}
_FILLER |= {"that", "its", "s", "at", "by", "as", "from", "under", "between"}

_Table = dict[str, object]


@dataclass(frozen=True)
class Draft:
    case: Case
    # What a person must do before its verdict can be trusted.
    needs: list[str]
    # What was done to the code, or left out.
    notes: list[str]
    # No name or package is missing.
    can_run: bool

    @property
    def remarks(self) -> list[str]:
        return [*(f"needs: {one}" for one in self.needs), *(f"note: {one}" for one in self.notes)]


def draft_case(report: Report, given: Overrides = _NOTHING_GIVEN) -> Draft:
    """Drafts a case. The options in `given` win over what the report says."""
    if report.text.count("\n") > _MAX_LINES:
        raise InputError(f"{report.name}: over {_MAX_LINES} lines. Save the repro alone as a file.")
    try:
        return _draft(report, given)
    except RecursionError:
        raise InputError(f"{report.name}: its code is nested too deeply. Simplify it.") from None


def _draft(report: Report, given: Overrides) -> Draft:
    pieces = [piece for post in report.posts for piece in pieces_of(post)]
    repro, name = choose_repro(pieces, report.name), report.name
    has_header = "tool.repromatrix" in find_block(repro.code, name).toml
    tables, todo = [given.symptom], ""
    if not (has_header or given.symptom):
        repro, symptoms, todo = _with_symptoms(report, pieces, repro, given)
        tables = [table.symptom.keys for table in symptoms]
    is_cost = any(one.keys() & {"slower", "more-memory"} for one in tables)
    repro = replace(repro, code=measurable(repro.code) if is_cost else without_marks(repro.code))
    repro = repro if has_header else _with_arguments(repro, report.text)
    block, tree = find_block(repro.code, name), parse_code(repro.code, name)
    own = parse_header(block.toml, name)
    if not has_header:
        source = _header(report, given, own, tree, tables, todo) + block.body.strip("\n")
    elif given == _NOTHING_GIVEN:
        source = repro.code.rstrip()
    else:
        raise InputError(f"{name}: it has a header of its own. Put those options in it.")
    case = parse_case(source + "\n", _stem(report), name, report.files)
    gaps = list(gaps_in(case, repro, tree))
    needs = [*gaps, *needs_of(case, block.body)]
    notes = [*_notes(case, repro, own, tree), *_library_versions(case, report.text)]
    return Draft(case, needs, notes, can_run=not gaps)


def _with_arguments(repro: Repro, text: str) -> Repro:
    """Gives the script the arguments of the report's command, if it has only one command."""
    commands = {" ".join(words.split()) for words in _ARGUMENTS.findall(text)}
    arguments = commands.pop().split() if len(commands) == 1 else []
    reads_them = re.search(r"parse_(known_)?args|sys\.argv", repro.code)
    # A script's first import may have to stay first, and a bare word may be the report's prose.
    if not (reads_them and arguments and arguments[0][0] == "-") or "__future__" in repro.code:
        return repro
    lines = ["import sys", f"sys.argv[1:] = sys.argv[1:] or {arguments}"]
    code = "\n".join([*lines, repro.code])
    return replace(repro, code=code, added_lines=[*repro.added_lines, *lines])


def _with_symptoms(
    report: Report, pieces: list[Piece], repro: Repro, given: Overrides
) -> tuple[Repro, list[SymptomTable], str]:
    """Code that was pasted from a notebook prints nothing, though its last value is the bug."""
    reported = given.reported or _reported_version(report.text)
    outline = Outline(repro.code, report.name, report.files)
    symptoms, todo = choose_symptoms(pieces, repro, report.title, reported, outline)
    shows_result = outline.prints_results and not outline.prints_too_early
    if shows_result or outline.checks or symptoms not in ([], [DIFFERS_FROM_EAGER]):
        return repro, symptoms, todo
    printing = replace(repro, code=with_result_printed(repro.code))
    outline = Outline(printing.code, report.name, report.files)
    shown, still_to_do = choose_symptoms(pieces, printing, report.title, reported, outline)
    if Topic.VALUES in topics_of(report.title) or any(one.wrong_output for one in shown):
        return printing, shown, still_to_do
    return repro, symptoms, todo


def _header(
    report: Report,
    given: Overrides,
    own: Header,
    tree: ast.Module,
    symptoms: list[_Table],
    todo: str,
) -> str:
    try:
        dependencies = [*own.dependencies, *map(checked_requirement, given.requirements)]
    except ValueError as problem:
        raise InputError(f"--with: {problem}.") from None
    declared = set(map(package_name, dependencies))
    imported = ["torch", *sorted(needed_packages(tree, report.files)[0].values())]
    is_pinned = any(text.startswith("torch==") for text in dependencies)
    top = {
        "requires-python": own.requires_python,
        "dependencies": dependencies + [name for name in imported if name not in declared],
    }
    device = "cuda" if needs_cuda(tree) else "any" if "cuda" in ast.unparse(tree) else "cpu"
    settings = {
        "title": first_line(" ".join(report.title.split())),
        "issue": report.link,
        "reported": given.reported or ("" if is_pinned else _reported_version(report.text)),
        "device": accelerator_for(tree, report.title) or device,
        "ranks": ranks_for(tree, report.text) if given.ranks is None else given.ranks,
        "env": _variables_in(report.text, tree) | given.settings().env,
        "symptom": symptoms[0] if len(symptoms) == 1 else symptoms,
        "todo": todo,
    }
    return write_block(top, settings)


def _variables_in(text: str, tree: ast.Module) -> dict[str, str]:
    """Reads the variables of the command that runs the script, if there is only one command."""
    commands = {" ".join(found[1].split()) for found in _COMMAND.finditer(text)}
    pairs = _ASSIGNMENT.findall(commands.pop()) if len(commands) == 1 else []
    read = {node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)}
    return {
        name: value.strip("'\"")
        for name, value in pairs
        if _CHANGES_TORCH.fullmatch(name) or (name in read and _SWITCH.fullmatch(value))
    }


def _notes(case: Case, repro: Repro, own: Header, tree: ast.Module) -> Iterator[str]:
    if DIFFERS_FROM_EAGER.symptom in case.symptoms:
        yield "it is compared with a run that has compiling switched off"
    if any(symptom.means_exit_zero for symptom in case.symptoms):
        yield "it ends cleanly when it has the bug, so its symptom is `exit = 0`"
    if case.device == "cuda":
        yield "it needs CUDA: with no GPU, --on-cpu runs it with the CPU in its place"
    if case.accelerator:
        yield f"it is for {case.accelerator.upper()}, so it runs only where torch has that"
    if case.ranks:
        yield f"it is started as {count(case.ranks, 'rank')}, as torchrun would"
    if repro.added_lines:
        yield f"it lacked these lines, so they were added: {'; '.join(repro.added_lines)}"
    if repro.blocks_left_out:
        yield f"the report has {count(repro.blocks_left_out, 'other block')} of code, left out"
    usual = {"torch", "numpy", *needed_packages(tree, case.files)[0].values()}
    # A URL can put anything behind a usual name.
    if foreign := [
        text for text in own.dependencies if "@" in text or package_name(text) not in usual
    ]:
        yield f"its own header installs {listing(foreign)}: check that you trust it"


def _library_versions(case: Case, text: str) -> Iterator[str]:
    """Notes the report's library versions. A pin might not install beside a newer torch."""
    for name in case.dependencies:
        if name == package_name(name) and name != "numpy" and not comes_with_torch(name):
            version = (
                rf"(?i)(?<![\w-]){re.escape(name)}(?:==|\W{{0,2}} version\W+| +)(\d+(?:\.\d+)+)"
            )
            if found := re.search(version, text):
                pin = f"{name}=={found[1]}"
                yield f"the report has {pin}, but it gets the newest: pin it if the bug needs that"


def _reported_version(text: str) -> str:
    """Finds the reported torch version, unless the prose names several minor versions."""
    text = without_releases(text)
    for pattern in _REPORTED:
        versions = [
            Version(found[1])
            for found in pattern.finditer(text)
            if not _WORKS_ON.search(text[max(0, found.start() - 40) : found.start()])
        ]
        is_clear = pattern is _REPORTED[0] or len({one.release[:2] for one in versions}) == 1
        if versions and is_clear:
            return versions[0].public
    return ""


def _stem(report: Report) -> str:
    title = re.sub(r"(?i)\[[^\]]*\]|`?torch\.compile`?|\btorch\.", " ", report.title)
    letters = unicodedata.normalize("NFKD", (report.stem or title).casefold())
    words = re.findall(r"[a-z0-9]+", "".join(filterfalse(unicodedata.combining, letters)))
    words = (
        words if report.stem else [word for word in words if word not in _FILLER][:_MAX_STEM_WORDS]
    )
    return "-".join(words)[:80].strip("-") or "-".join(["case", *re.findall(r"\d+$", report.link)])

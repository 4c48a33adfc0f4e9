"""One script, folder or report as a project of its own, whose results are kept in the cache."""

import glob
import os
import re
from dataclasses import replace
from pathlib import Path

from repromatrix.cases.block import find_block
from repromatrix.cases.files import own_files, script_and_files
from repromatrix.cases.guess import (
    needed_packages,
    needs_cuda,
    parse_code,
    ranks_for,
    with_test_runner,
)
from repromatrix.cases.hints import hints_for
from repromatrix.cases.load import parse_case, read_script
from repromatrix.cases.overrides import Overrides, overridden
from repromatrix.cases.syntax import parsed
from repromatrix.commands.packages import with_packages
from repromatrix.commands.project import Project, tries_folder
from repromatrix.intake.draft import Draft, draft_case
from repromatrix.intake.exits import UNCLEAR_ZERO, Zero, meaning_of_zero
from repromatrix.intake.github import GitHub
from repromatrix.intake.sources import is_report, read_report
from repromatrix.model.case import Case, package_name
from repromatrix.model.errors import InputError
from repromatrix.model.text import listing, printable
from repromatrix.report.labels import file_stem


def draft_of(source: str) -> Draft | None:
    """Drafts a case from a report. Returns None for a script or a folder, which runs as it is."""
    return draft_case(read_report(source, GitHub())) if is_report(source) else None


def open_script(
    source: str,
    overrides: Overrides,
    reports: Path | None,
    draft: Draft | None = None,
    script: str = "",
) -> Project:
    """`script` names the file to run, if the source is a folder."""
    if draft:
        # A draft that names no GPU is kept to CPU cells, but here the options choose.
        case = replace(draft.case, device="cuda" if draft.case.device == "cuda" else "any")
        case = replace(case, uv_sources=())
        case = with_packages(overridden(case, overrides), overrides, Path(source))
        case = _with_guessed(case, Path(source))
    else:
        case = _load(Path(source), overrides, script)
    return Project.of_case(case, reports or tries_folder(file_stem(case.id), source))


def kept_results_of(source: str) -> list[Path]:
    pattern = tries_folder("*", source)
    return sorted(pattern.parent.glob(f"{pattern.name}/results"))


def _load(given: Path, overrides: Overrides, script: str) -> Case:
    if not os.path.exists(given):
        raise InputError(f"{given}: no such file. Name a Python script, a report or an issue.")
    path, files = script_and_files(given, script) if given.is_dir() else (given, own_files(given))
    name, source = str(path), read_script(path)
    case = parse_case(source, printable(path.stem), name, files)
    header, folders = find_block(source, name).toml, [Path(), path.parent]
    # Ours cannot read the syntax of a newer Python, which the header may ask for.
    if not parsed(source) and case.requires_python:
        return with_packages(overridden(case, overrides, folders), overrides, path)

    source = with_test_runner(source, parse_code(source, name))
    case = parse_case(source, case.id, name, files)
    if case.workaround_for and not (case.symptoms or overrides.symptom):
        case = replace(case, symptoms=_bug_of(case, path).symptoms)
    if not re.search(r"(?m)^device\b", header) and needs_cuda(parse_code(source, name)):
        case = replace(case, device="cuda")
    if "tool.repromatrix" not in header:
        case = replace(case, ranks=ranks_for(parse_code(source, name), source))
        if meaning_of_zero(parse_code(source, name), source) is not Zero.NO_BUG:
            case = replace(case, todo=UNCLEAR_ZERO)
    return _with_guessed(with_packages(overridden(case, overrides, folders), overrides, path), path)


def _bug_of(workaround: Case, path: Path) -> Case:
    """The case that it is a workaround for, from the folder of cases that holds it."""
    folder = next((one for one in path.resolve().parents if one.name == "cases"), path.parent)
    name = f"{workaround.workaround_for}.py"
    found = next(folder.rglob(glob.escape(Path(name).name)), None)
    if not found:
        raise InputError(
            f"{path}: workaround-for: there is no {name} in {folder}. Put that case there, or give "
            "its symptom, as with --exception."
        )
    return parse_case(read_script(found), workaround.workaround_for, str(found))


def _with_guessed(case: Case, path: Path) -> Case:
    """Adds the packages that its imports are known to need."""
    declared = {package_name(text) for text in case.requirements(case.combinations()[0])}
    provided = {*case.modules, *(package.replace("-", "_") for package in declared)}
    known, unknown = needed_packages(parse_code(case.source, str(path)), case.files)
    guessed = {package for module, package in known.items() if module not in provided} - declared
    unknown = [module for module in unknown if module.lower() not in provided]
    # A package whose name is like no import may be the one that brings them.
    if unknown and not declared - {*known.values(), *re.findall(r"\w+", case.source)}:
        if found := _as_if_installed(unknown, case):
            case = replace(case, files=tuple(sorted((found | dict(case.files)).items())))
            return _with_guessed(replace(case, hints=hints_for(case)), path)
        raise InputError(
            f"{path}: imports {listing(unknown)}, which could come from any package. Name it with "
            "--with PACKAGE, or --with . for your own. For a file beside the script, name their "
            "folder in place of the script."
        )
    return replace(case, dependencies=(*case.dependencies, *sorted(guessed)))


def _as_if_installed(modules: list[str], case: Case) -> dict[str, bytes]:
    """Copies these modules to the top, from src/ or from a folder that the script may name."""
    folders = r"[^/]+" if "sys.path" in case.source else "src"
    pattern = re.compile(rf"{folders}/(({'|'.join(map(re.escape, modules))})(\.py|/.+))")
    found = {match[1]: data for name, data in case.files if (match := pattern.fullmatch(name))}
    return {name: found[name] for name in found.keys() - dict(case.files).keys()}

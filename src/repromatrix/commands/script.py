"""One script as a project of its own, whose results are kept in the cache."""

import re
from dataclasses import replace
from pathlib import Path

from repromatrix.cases.block import find_block
from repromatrix.cases.guess import imported_packages, needs_cuda, parse_code, with_test_runner
from repromatrix.cases.load import Corpus, parse_case, read_script
from repromatrix.cases.overrides import Overrides, overridden
from repromatrix.commands.packages import with_packages
from repromatrix.commands.project import Project
from repromatrix.config import cache_root
from repromatrix.model.case import Case, package_name
from repromatrix.model.errors import InputError
from repromatrix.model.text import digest, listing, printable
from repromatrix.report.labels import file_stem
from repromatrix.store.files import Store


def open_script(path: Path, overrides: Overrides, reports: Path | None) -> Project:
    case = _load(path, overrides)
    name = f"{file_stem(case.id)}-{digest(str(path.resolve()))[:8]}"
    reports = reports or cache_root() / "tries" / name
    corpus = Corpus({case.id: case}, {})
    return Project(corpus, corpus, Store(reports / "results"), reports)


def _load(path: Path, overrides: Overrides) -> Case:
    if not path.is_file():
        raise InputError(f"{path}: no such file. Name a Python script.")
    name, source = str(path), read_script(path)
    case = parse_case(source, printable(path.stem), name)
    header = find_block(source, name).toml
    # Ours cannot read the syntax of a newer Python, which the header may ask for.
    if not case.traits.parses and case.requires_python:
        return with_packages(overridden(case, overrides), overrides, path)

    source = with_test_runner(source, parse_code(source, name), case.traits.never_called)
    tree, case = parse_code(source, name), parse_case(source, case.id, name)
    if not re.search(r"(?m)^device\b", header) and needs_cuda(tree):
        case = replace(case, device="cuda")
    case = with_packages(overridden(case, overrides), overrides, path)

    declared = {package_name(text) for text in case.requirements(case.combinations()[0])}
    provided = {*case.modules, *(package.replace("-", "_") for package in declared)}
    known, unknown = imported_packages(tree)
    guessed = {package for module, package in known.items() if module not in provided} - declared
    unknown = [module for module in unknown if module.lower() not in provided]
    # A package whose name is like no import may be the one that brings them.
    if unknown and not declared - {*known.values(), *re.findall(r"\w+", source)}:
        raise InputError(
            f"{path}: imports {listing(unknown)}, which could come from any package. Name it with "
            "--with PACKAGE, or --with . for your own. A file beside the script is not seen."
        )
    return replace(case, dependencies=(*case.dependencies, *sorted(guessed)))

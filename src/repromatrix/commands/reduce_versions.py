"""Opens the project that is to be reduced, and finds a version with its bug and one without."""

import ast
import itertools
import os
import re
from dataclasses import replace
from pathlib import Path

from packaging.requirements import Requirement

from repromatrix.cases.files import own_files
from repromatrix.cases.guess import imported_packages, parse_code
from repromatrix.cases.load import read_script
from repromatrix.cases.overrides import Overrides
from repromatrix.commands.project import Project
from repromatrix.commands.script import open_script
from repromatrix.commands.selection import Selection
from repromatrix.environments.own import own_pins, unpacked
from repromatrix.matrix.axes import parse_flags
from repromatrix.model.case import Case, package_name
from repromatrix.model.errors import InputError
from repromatrix.model.verdict import Outcome, Result
from repromatrix.report.reasons import describe_reason


def open_project(source: str, overrides: Overrides, reports: Path | None) -> Project:
    """A script brings its folder along if it imports a module or names a file that lies there."""
    path = Path(source)
    if path.is_file() and not own_files(path):
        tree = parse_code(read_script(path), source)
        known, unknown = imported_packages(tree)
        names = [n.value for n in ast.walk(tree) if isinstance(n, ast.Constant)]
        names += [f for m in (*known, *unknown) for f in (m, f"{m}.py", f"src/{m}", f"src/{m}.py")]
        paths = (name for name in names if isinstance(name, str) and re.match(r"(\./)?\w", name))
        beside = (path.parent / name for name in paths if os.path.exists(path.parent / name))
        # A library's checkout has the name of its module, and is for --with.
        if any(not os.path.exists(one / "pyproject.toml") for one in beside):
            return open_script(str(path.parent), overrides, reports, script=path.name)
    return open_script(source, overrides, reports)


def with_own_packages_as_files(case: Case) -> Case:
    """The reader of a report cannot install a folder that --with named, but only what it needs."""
    files, own = unpacked(case.dependencies), own_pins(case.dependencies)
    metadata = (data.decode() for name, data in files.items() if name.endswith("-info/METADATA"))
    needs = [
        Requirement(n) for text in metadata for n in re.findall(r"(?m)^Requires-Dist: (.+)", text)
    ]
    extras = {e for n in case.dependencies if package_name(n) in own for e in Requirement(n).extras}
    wanted = [str(n) for n in needs if "extra" not in str(n.marker)]
    wanted += [
        str(n).partition(";")[0].strip()
        for n in needs
        if any(f'extra == "{extra}"' in str(n.marker) for extra in extras)
    ]
    dependencies = [
        n for n in (*case.dependencies, *wanted) if package_name(n) not in {*own, "torch"}
    ]
    return replace(
        case,
        files=tuple(sorted((files | dict(case.files)).items())),
        dependencies=tuple(sorted(set(dependencies))),
    )


def with_versions_from_try(selection: Selection, project: Project, source: str) -> Selection:
    """The newest pair of neighbouring versions of which one fails, or else the newest that does."""
    (case,) = project.selected.cases.values()
    if all(attempt.script != case.digest for attempt in project.results.attempts(case)):
        # The files have changed, if only by the report that the shell has just made among them.
        case = project.before_edits(case)
    verdict = project.results.verdict(case)
    tried = [r for r in verdict.results if r.is_installable and not r.stale]
    has_symptom = verdict.criterion.is_known
    bad = [r for r in tried if r.outcome is Outcome.REPRODUCES] if has_symptom else _failed(tried)
    if not bad:
        raise InputError(
            f"{source}: the last `try` of it found no version with the bug, or there was none. "
            "Name one that has it and one that does not, as in --torch 2.7.1,2.8.0."
        )
    cell = bad[-1].trial.cell
    alike = [
        r for r in tried if (r.trial.cell.python, r.trial.cell.cuda) == (cell.python, cell.cuda)
    ]
    clean = [r for r in alike if r.outcome is Outcome.PASSES or (not has_symptom and _is_clean(r))]
    steps = itertools.pairwise(
        sorted((r for r in alike if r in bad + clean), key=lambda r: r.torch)
    )
    pairs = [[old, new] for old, new in steps if (old in bad) != (new in bad)] or [bad[-1:]]
    versions = [result.trial.cell.torch for result in pairs[-1]]
    axes = {"torch": versions, "python": [cell.python], "cuda": [cell.cuda]}
    return replace(selection, flags=parse_flags(axes))


def _is_clean(result: Result) -> bool:
    """With no symptom, a script that only prints has no outcome yet."""
    return result.attempts[-1].ending.exit_code == 0


def _failed(results: list[Result]) -> list[Result]:
    return [r for r in results if r.outcome is Outcome.FAILS_DIFFERENTLY and r.signature]


def failing_version(results: list[Result]) -> str | None:
    """With no symptom given, the failure on this version is the bug."""
    return next((result.trial.cell.torch for result in _failed(results)), None)


def bad_then_good(results: list[Result], source: str) -> list[Result]:
    ordered = sorted(results, key=lambda result: result.outcome is not Outcome.REPRODUCES)
    wanted = (Outcome.REPRODUCES, Outcome.PASSES)
    if all(result.outcome is outcome for result, outcome in zip(ordered, wanted, strict=False)):
        return ordered
    found = "; ".join(f"{r.torch}: {r.outcome} ({describe_reason(r.reason)})" for r in results)
    raise InputError(
        f"{source}: it has to show the bug on one version, and pass on the other if two are named. "
        f"It gave {found}. Name other versions, or say what the bug is, as with --message."
    )

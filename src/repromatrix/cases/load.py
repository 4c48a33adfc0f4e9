"""Loads a folder of scripts as cases. A broken one is set aside, and the rest load."""

import fnmatch
import functools
import io
import re
import tokenize
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from repromatrix.cases.block import find_block
from repromatrix.cases.checkout import Files
from repromatrix.cases.files import FILES_SUFFIX, own_files
from repromatrix.cases.header import parse_header
from repromatrix.cases.inputs import with_inputs_settled
from repromatrix.cases.schema import refuse_file
from repromatrix.cases.sources import uv_sources
from repromatrix.model.case import Case, package_name
from repromatrix.model.errors import InputError, suggest
from repromatrix.model.text import MAX_INPUT_BYTES, decode_input, printable

# A notebook holds its plots.
_MAX_NOTEBOOK_BYTES = 50_000_000


class NoSuchCase(InputError):
    """A name or a glob selects nothing."""


@dataclass(frozen=True)
class Corpus:
    cases: dict[str, Case]
    # What is wrong with each case that could not be loaded.
    problems: dict[str, str]
    # The subfolders that each case lies in, in lower case.
    folders: dict[str, tuple[str, ...]] = field(default_factory=dict)

    def select(self, globs: list[str]) -> "Corpus":
        ids = [*self.cases, *self.problems]
        lists = ([text] if text in ids else text.split(",") for text in globs)
        globs = [glob.strip() for parts in lists for glob in parts if glob.strip()]
        if not globs:
            return self
        chosen = {name for glob in globs for name in self._matching(glob, ids)}
        return Corpus(
            {name: case for name, case in self.cases.items() if name in chosen},
            {name: problem for name, problem in self.problems.items() if name in chosen},
        )

    def _matching(self, glob: str, ids: list[str]) -> list[str]:
        def in_folder(name: str) -> list[str]:
            return [i for i in ids if name in self.folders.get(i, ())]

        # A shell completes paths, so cases/name.py selects as the name does.
        path = Path(glob.lower())
        pattern = path.name.removesuffix(".py")
        candidates = in_folder(path.parent.name) or ids
        named = [
            i for i in candidates if i.lower() == pattern or fnmatch.fnmatch(i.lower(), pattern)
        ]
        if matches := named or in_folder(path.name):
            return matches
        raise NoSuchCase(f"No case matches '{glob}'. {suggest(pattern, candidates)}")


def load_corpus(folder: Path) -> Corpus:
    paths = defaultdict(list)
    for path in sorted(folder.rglob("*.[pP][yY]")):
        parts = path.relative_to(folder).parts
        if not any(part.startswith((".", "__")) or part.endswith(FILES_SUFFIX) for part in parts):
            paths[printable(path.stem)].append(path)
    if not paths:
        raise InputError(f"{folder}: no cases. Put a .py script there, or name a folder (--cases).")

    cases, problems = {}, {}
    for name, (path, *twins) in sorted(paths.items()):
        try:
            if twins:
                raise InputError(f"{path} and {twins[0]} have the same id, '{name}'. Rename one.")
            cases[name] = parse_case(read_script(path), name, str(path), own_files(path))
        except InputError as problem:
            problems[name] = str(problem)
    for name, case in cases.items():
        if mistake := _check_workaround(case, cases, list(paths)):
            problems[name] = f"{paths[name][0]}: workaround-for: {mistake}"
    loaded = {name: case for name, case in cases.items() if name not in problems}
    folders = {
        name: tuple(part.lower() for part in path.parent.relative_to(folder).parts)
        for name, (path, *_) in paths.items()
    }
    return Corpus(loaded, problems, folders)


def _check_workaround(case: Case, cases: dict[str, Case], ids: list[str]) -> str | None:
    target = case.workaround_for
    if target and target not in ids:
        return f"there is no case '{target}'. {suggest(target, ids)}"
    if target and target not in cases:
        return f"'{target}' does not load. Fix that case first."
    if target in cases and cases[target].workaround_for:
        return f"'{target}' is a workaround itself. Name the case that has the bug."
    return None


def script_encoding(data: bytes) -> str:
    """Returns the encoding that the script's coding line names, or else UTF-8."""
    try:
        encoding = tokenize.detect_encoding(io.BytesIO(data).readline)[0]
    except (SyntaxError, ValueError):
        return "utf-8"
    return encoding.removesuffix("-sig")


def _read_bytes(path: Path, limit: int) -> bytes:
    with path.open("rb") as file:
        return file.read(limit + 1)


# A pipe gives its text only once.
_read_pipe = functools.cache(_read_bytes)


def read_script(path: Path) -> str:
    """Returns the text of a user's script, or of a file that goes with one."""
    limit = _MAX_NOTEBOOK_BYTES if path.suffix.lower() == ".ipynb" else MAX_INPUT_BYTES
    try:
        data = _read_pipe(path, limit) if path.is_fifo() else _read_bytes(path, limit)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Name a file that can be read.") from None
    return decode_input(data, str(path), script_encoding(data), limit)


def is_notebook(text: str) -> bool:
    """Checks the content, since a notebook's JSON is valid Python that would do nothing."""
    return bool(re.match(r'\s*\{\s*"', text)) and '"cell_type"' in text


def parse_case(source: str, case_id: str, name: str, files: Files = ()) -> Case:
    block = find_block(source, name)
    if is_notebook(block.body):
        raise InputError(f"{name}: this is a notebook. Make a case of it with `repromatrix add`.")
    header = parse_header(block.toml, name)
    settings = header.tool.repromatrix
    if all(line.lstrip()[:1] in ("", "#") for line in block.body.split("\n")):
        raise InputError(f"{name}: there is no code. Add the repro below the header.")

    try:
        for text in header.dependencies:
            refuse_file(text, Path(name).parent)
    except ValueError as problem:
        raise InputError(f"{name}: dependencies: {problem}.") from None

    torch_range, pinned = SpecifierSet(), ""
    for text in filter(_constrains_torch, header.dependencies):
        for clause in Requirement(text).specifier:
            if clause.operator == "==" and not clause.version.endswith("*"):
                pinned = Version(clause.version).public
            else:
                torch_range &= str(clause)
    case = Case(
        id=case_id,
        source=source,
        digest="",
        title=printable(settings.title),
        issue=settings.issue,
        reported=full_version(settings.reported or pinned),
        device=settings.device if settings.device in ("cuda", "any") else "cpu",
        accelerator=settings.device if settings.device in ("mps", "xpu") else "",
        timeout=settings.timeout,
        tags=tuple(settings.tags),
        symptoms=tuple(table.symptom for table in settings.symptom),
        vary=tuple(sorted((lib, tuple(dict.fromkeys(v))) for lib, v in settings.vary.items())),
        workaround_for=settings.workaround_for.removesuffix(".py"),
        compiles=settings.compiles,
        todo=printable(settings.todo),
        network=settings.network,
        nvcc=settings.nvcc,
        dependencies=tuple(d for d in header.dependencies if package_name(d) != "torch"),
        requires_torch=str(torch_range),
        requires_python=header.requires_python,
        variables=tuple(settings.env.items()),
        ranks=settings.ranks,
        files=files,
        uv_sources=uv_sources(header.tool.uv, header.dependencies, Path(name).parent),
    )
    return with_inputs_settled(case)


def _constrains_torch(text: str) -> bool:
    """Whether it limits torch in every cell, which one with a Python marker does not."""
    marker = Requirement(text).marker
    applies = not marker or ("python" not in str(marker) and marker.evaluate())
    return package_name(text) == "torch" and applies


def full_version(text: str) -> str:
    """Expands a version such as 2.7 to 2.7.0, and not to its newest patch."""
    return f"{text}.0" if text.count(".") == 1 else text

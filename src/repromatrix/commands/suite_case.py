"""The project in the current folder, with its tests and what they need, as one case."""

import hashlib
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from email import message_from_bytes
from email.message import Message
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from repromatrix.cases.checkout import read_checkout
from repromatrix.cases.named_files import files_named_in, with_outside_files
from repromatrix.cases.overrides import Overrides
from repromatrix.cases.pyproject import Pyproject, checked, read_pyproject
from repromatrix.cases.requirements_file import read_requirements
from repromatrix.cases.sources import uv_sources
from repromatrix.commands.packages import added_packages, with_packages, without_extras
from repromatrix.environments.own import OwnCode, unpacked
from repromatrix.git import listed_by_git, repository_of
from repromatrix.model.case import Case, Hints, Suite, package_name
from repromatrix.model.companions import BUILT_WITH_TORCH, comes_with_torch
from repromatrix.model.errors import InputError, suggest
from repromatrix.model.suite import WHOLE_SUITE
from repromatrix.model.text import digest, listing
from repromatrix.privacy.secrets import keep_secret, secrets_in

# The limit for each test. The first one that uses Inductor also waits for its set-up.
TEST_TIMEOUT = 300.0
NO_TESTS = "pytest found no tests. Run this in your project's folder, or name the tests' path."
# The oldest that probe/run_pytest.py supports.
_PYTEST = "pytest>=6.2"
# The groups and extras that are installed by default. `dev` is used only if there is no other.
_USUAL_NAMES = (("test", "tests", "testing"), ("dev",))
# Reports of test runs, which would make each run look like one of new code.
_BY_PRODUCTS = re.compile(r"(^|/)\.coverage($|\.)")
# What pytest also looks for in the folders above the one in which it starts.
_READ_FROM_ABOVE = re.compile(
    r"conftest\.py|\.?pytest\.(ini|toml)|pyproject\.toml|tox\.ini|setup\.cfg"
)


@dataclass(frozen=True)
class SuiteRequest:
    paths: Sequence[str] = ()
    globs: Sequence[str] = ()
    arguments: Sequence[str] = ()
    groups: Sequence[str] = ()
    extras: Sequence[str] = ()
    requirement_files: Sequence[Path] = ()
    # The values of --with.
    packages: Sequence[str] = ()
    variables: Sequence[str] = ()
    network: bool = False
    # It is False if every cell is an existing environment, into which nothing is installed.
    installs: bool = True


def suite_case(request: SuiteRequest, reports: Path, note: Callable[[str], None]) -> Case:
    paths = tuple(map(_inside_the_project, request.paths))
    variables = tuple(sorted(Overrides(variables=tuple(request.variables)).settings().env.items()))
    pyproject = read_pyproject(Path("pyproject.toml"))
    is_package = pyproject.project or pyproject.build_system or Path("setup.py").is_file()
    own = added_packages(["."])[0] if is_package and pyproject.tool.uv.package else None
    metadata = _metadata(own, pyproject)

    words = [*request.arguments, *dict(variables).values()]
    named = [*(path.partition("::")[0] for path in paths), *files_named_in(words, Path())]
    folder, above = _pytest_files_above()
    files, executables = read_checkout(Path(), [".", *named, *above], reports)
    keep_secret(secrets_in(variables, request.arguments, files))
    files = tuple(file for file in files if not _BY_PRODUCTS.search(file[0]))
    code = [(name, data) for name, data in files if name.endswith(".py")]
    if not (paths or request.arguments or any("test" in name.lower() for name, _ in files)):
        raise InputError(NO_TESTS)
    compiles = any(b"torch.compile" in data for _, data in code)

    case = _with_dependencies(request, own, pyproject, metadata, note)
    suite = Suite(paths, tuple(request.globs), tuple(executables), folder)
    contents = [(name, hashlib.sha256(data).hexdigest()) for name, data in files]
    inputs = (suite, tuple(request.arguments), variables, request.network, case.requirements(()))
    return replace(
        case,
        digest=with_outside_files(digest(contents, inputs), words),
        timeout=TEST_TIMEOUT,
        compiles=compiles,
        # Its tests run as in plain pytest, and so get no compiler cache.
        hints=Hints(compiles=compiles, inspects_toolchain=True),
        network=request.network,
        variables=variables,
        arguments=tuple(request.arguments),
        files=files,
        suite=suite,
    )


def _pytest_files_above() -> tuple[str, list[str]]:
    """Returns the path that this folder has in a copy, and pytest's files above it.

    A repository of several packages often keeps its settings and fixtures at its top.
    """
    here = Path.cwd()
    top = repository_of(here) or here
    paths = (path for one in here.parents if one.is_relative_to(top) for path in one.iterdir())
    wanted = (path for path in paths if _READ_FROM_ABOVE.fullmatch(path.name))
    names = [os.path.relpath(path) for path in wanted if listed_by_git(path)]
    return str(here.relative_to(top.parent)) if names else here.name or "project", names


def _inside_the_project(text: str) -> str:
    path, separator, rest = text.partition("::")
    if not os.path.exists(path):
        raise InputError(f"{path}: no such file or folder. Put pytest's own arguments after --.")
    # A link in this folder keeps its own name, and one that leads to this folder is resolved.
    for whole in (Path(os.path.abspath(path)), Path(path).resolve()):
        if whole.is_relative_to(Path.cwd()):
            return f"{whole.relative_to(Path.cwd())}{separator}{rest}"
    raise InputError(f"{path}: it is outside this folder. Run this in its project's folder.")


def _metadata(own: OwnCode | None, pyproject: Pyproject) -> Message:
    """Reads the metadata of the project's wheel, which is alike whichever tool builds it."""
    for name, data in unpacked([own.requirement] if own else []).items():
        if re.fullmatch(r"[^/]+\.dist-info/METADATA", name):
            return message_from_bytes(data)
    metadata = Message()
    for text in pyproject.project.dependencies if pyproject.project else ():
        metadata["Requires-Dist"] = checked(text, "pyproject.toml: dependencies")
    return metadata


def _with_dependencies(
    request: SuiteRequest,
    own: OwnCode | None,
    pyproject: Pyproject,
    metadata: Message,
    note: Callable[[str], None],
) -> Case:
    groups, extras = _groups_and_extras(request, pyproject, metadata)
    texts = [text for group in groups for text in pyproject.group(group)]
    texts += [text for path in request.requirement_files for text in read_requirements(path)]
    texts, sources, own_extras = split_requirements(texts)
    extras += own_extras
    if own and extras:
        texts.append(f"{own.name}[{','.join(extras)}]")
    names = [*(f"the group {one}" for one in groups), *(f"the extra {one}" for one in extras)]
    names += map(str, request.requirement_files)
    note(f"The tests get {listing([*([own.name] if own else []), 'pytest', *names])}.")

    declared = metadata.get_all("Requires-Dist", [])
    texts = list(unpinned([*texts, *([] if own else declared)], note))
    required = [Requirement(text) for text in [*texts, *(declared if own else [])]]
    torches = (r for r in required if canonicalize_name(r.name) == "torch" and not r.marker)
    case = Case(
        WHOLE_SUITE,
        source="",
        digest="",
        dependencies=(_PYTEST, *texts),
        requires_torch=str(SpecifierSet(",".join(str(one.specifier) for one in torches))),
        requires_python=metadata.get("Requires-Python", ""),
        uv_sources=uv_sources(
            pyproject.tool.uv, list(map(str, required)), Path(), own.name if own else ""
        ),
    )
    packages = (*sources, *(["."] if own else []), *request.packages)
    return with_packages(case, Overrides(requirements=packages), Path("pyproject.toml"))


def split_requirements(texts: list[str]) -> tuple[list[str], list[str], list[str]]:
    """Returns the packages, the other folders and git URLs, and the extras of the folder `.`."""
    local = {t: without_extras(t) for t in texts if t.startswith((".", "/", "git+"))}
    own = {text: extras for text, (folder, extras) in local.items() if folder in (".", "./")}
    packages, sources = [t for t in texts if t not in local], [t for t in local if t not in own]
    return packages, sources, [extra for extras in own.values() for extra in extras]


def unpinned(texts: list[str], note: Callable[[str], None]) -> Iterator[str]:
    """Each cell has its own torch, so a pin of torch or of what comes with it gives way."""
    for text in texts:
        requirement, name = Requirement(text), package_name(text)
        is_pin = requirement.url or any(s.operator in ("==", "===") for s in requirement.specifier)
        if not (is_pin and (name == "torch" or comes_with_torch(name))):
            yield text
        elif name in BUILT_WITH_TORCH:
            requirement.specifier, requirement.url = SpecifierSet(), None
            yield str(requirement)
        elif name == "torch":
            note("The tests get each cell's torch, and not the one that their requirements pin.")


def _groups_and_extras(
    request: SuiteRequest, pyproject: Pyproject, metadata: Message
) -> tuple[list[str], list[str]]:
    offered = [str(canonicalize_name(name)) for name in metadata.get_all("Provides-Extra", [])]
    for extra in request.extras:
        if canonicalize_name(extra) not in offered:
            raise InputError(
                f"--extra: the project has no extra '{extra}'. {suggest(extra, offered)}"
            )
    if request.groups or request.extras or request.requirement_files or not request.installs:
        return [*request.groups], [*request.extras]
    for names in _USUAL_NAMES:
        groups = [name for name in names if name in pyproject.group_names]
        extras = [name for name in names if name in offered]
        if groups or extras:
            return groups, extras
    return [], []

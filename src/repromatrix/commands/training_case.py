"""A training script, with its project's files and requirements, as one case."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from repromatrix.backends.hardware import visible_gpus
from repromatrix.cases.checkout import read_checkout
from repromatrix.cases.guess import needed_packages, needs_cuda, parse_code, ranks_for
from repromatrix.cases.load import parse_case, read_script
from repromatrix.cases.named_files import paths_in
from repromatrix.cases.overrides import Overrides
from repromatrix.cases.pyproject import checked, read_pyproject
from repromatrix.cases.requirements_file import read_requirements
from repromatrix.commands.packages import with_packages
from repromatrix.commands.suite_case import split_requirements, unpinned
from repromatrix.model.case import Case, package_name
from repromatrix.model.errors import InputError
from repromatrix.model.text import printable
from repromatrix.privacy.secrets import keep_secret, secrets_in

_PROJECT_FILES = ("pyproject.toml", "setup.py", "requirements.txt", ".git")


def project_folder(script: Path) -> Path:
    """The current folder if it is a project that holds the script, or else the script's own."""
    is_project = any(map(os.path.exists, _PROJECT_FILES))
    is_inside = Path(os.path.abspath(script)).is_relative_to(Path.cwd())
    return Path() if is_project and is_inside else script.parent


def training_case(
    script: Path, overrides: Overrides, requirement_files: Sequence[Path], reports: Path
) -> tuple[Case, str]:
    """It also returns the script's path in its project."""
    if not script.is_file():
        raise InputError(f"{script}: no such file. Name the Python script that starts your run.")
    folder, source = project_folder(script), read_script(script)
    name, tree = os.path.relpath(script, folder), parse_code(source, str(script))
    case = parse_case(source, printable(script.stem), str(script))
    variables = dict(case.variables) | overrides.settings().env
    # What an argument names travels even if git ignores it, as it often does data.
    named = [str(one) for one in paths_in([*overrides.arguments, *variables.values()])]
    named = [one for one in named if one[0] not in "/."]
    own = [one for one in named if os.path.exists(folder / one)]
    nearby = [one for one in named if one not in own and os.path.exists(one)]
    files = (
        read_checkout(folder, [".", *own], reports)[0] + read_checkout(Path(), nearby, reports)[0]
    )
    keep_secret(secrets_in(variables.items(), overrides.arguments, files))

    declared, folders = _declared(script, folder, requirement_files)
    if folder != script.parent or (folder / "src").is_dir():
        # As if the project were installed, but from the copy whose lines are recorded.
        variables.setdefault("PYTHONPATH", f".{os.pathsep}src")
    beside = name.removesuffix(script.name)
    modules = tuple((path.removeprefix(beside).removeprefix("src/"), data) for path, data in files)
    guessed = set(needed_packages(tree, modules)[0].values())
    case = replace(
        case,
        dependencies=(*case.dependencies, *declared),
        # The question is what happens on a torch that the project does not ask for yet.
        requires_torch="",
        vary=(),
        # With no GPU here, the script shows for itself whether it can do without.
        device="cuda" if needs_cuda(tree) and visible_gpus() else case.device,
        ranks=overrides.ranks or case.ranks or ranks_for(tree, source),
        arguments=overrides.arguments,
        variables=tuple(variables.items()),
        files=tuple(file for file in files if file[0] != name),
    )
    packages = Overrides(requirements=(*folders, *overrides.requirements))
    case = with_packages(case, packages, script)
    guessed -= set(map(package_name, case.dependencies))
    return replace(case, dependencies=(*case.dependencies, *sorted(guessed))), name


def _declared(script: Path, folder: Path, files: Sequence[Path]) -> tuple[list[str], list[str]]:
    """The project's requirements other than torch, and those that are folders or git URLs."""
    usual = {one / "requirements.txt" for one in (folder, script.parent)}
    files = files or sorted(filter(Path.is_file, usual))
    texts = [text for path in files for text in read_requirements(path)]
    packages, sources, extras = split_requirements(texts)
    if project := read_pyproject(folder / "pyproject.toml").project:
        optional = (text for extra in extras for text in project.extras.get(extra, ()))
        packages += [checked(text, "pyproject.toml") for text in (*project.dependencies, *optional)]
    others = [os.path.abspath(folder / text) if text[0] == "." else text for text in sources]
    return [t for t in unpinned(packages, lambda _: None) if package_name(t) != "torch"], others

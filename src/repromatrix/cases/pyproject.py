"""Reads what a project's pyproject.toml declares that its tests need."""

import tomllib
from pathlib import Path

from packaging.dependency_groups import resolve_dependency_groups
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from pydantic import BaseModel, Field, ValidationError

from repromatrix.cases.load import read_script
from repromatrix.cases.schema import UvTable
from repromatrix.model.errors import InputError, suggest
from repromatrix.model.text import first_line


class _Project(BaseModel):
    dependencies: list[str] = []
    extras: dict[str, list[str]] = Field({}, alias="optional-dependencies")


class _Uv(UvTable):
    package: bool = True
    dev_dependencies: list[str] = Field(default=[], alias="dev-dependencies")


class _Tools(BaseModel):
    uv: _Uv = _Uv()


class Pyproject(BaseModel):
    project: _Project | None = None
    build_system: object = Field(None, alias="build-system")
    groups: dict[str, list[str | dict[str, str]]] = Field({}, alias="dependency-groups")
    tool: _Tools = _Tools()

    @property
    def group_names(self) -> set[str]:
        return {
            *map(canonicalize_name, self.groups),
            *["dev"] * bool(self.tool.uv.dev_dependencies),
        }

    def group(self, name: str) -> list[str]:
        """The requirements of a dependency group. uv's older `dev-dependencies` belong to `dev`."""
        name, older = canonicalize_name(name), self.tool.uv.dev_dependencies
        if name not in self.group_names:
            raise InputError(
                f"pyproject.toml: no group '{name}'. {suggest(name, self.group_names)}"
            )
        groups = (
            self.groups | {"dev": [*self.groups.get("dev", []), *older]} if older else self.groups
        )
        try:
            return list(resolve_dependency_groups(groups, name))
        except ExceptionGroup as errors:
            cause = first_line(str(errors.exceptions[0]))
            raise InputError(
                f"pyproject.toml: {errors.message}: {cause}. Correct that group."
            ) from None


def read_pyproject(path: Path) -> Pyproject:
    try:
        return Pyproject.model_validate(tomllib.loads(read_script(path)) if path.exists() else {})
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}. Correct that line.") from None
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"][:4]))
        raise InputError(f"{path}: {key}: {first['msg']}. Correct that key.") from None


def checked(text: str, origin: str) -> str:
    try:
        return str(Requirement(text))
    except InvalidRequirement:
        raise InputError(
            f"{origin}: '{text}' is not a requirement. Write it like pytest>=8."
        ) from None

"""The options of `try` and `bisect`, which stand in for a header's keys."""

import os
import re
from dataclasses import dataclass, replace

from pydantic import ValidationError

from repromatrix.cases.load import full_version
from repromatrix.cases.schema import Settings
from repromatrix.model.case import Case, Symptom
from repromatrix.model.errors import InputError
from repromatrix.model.text import digest

# These keep an attempt apart from the others, and its caches cold.
_RESERVED = re.compile(
    r"HOME|PATH|TMPDIR|PYTHON(PATH|HOME)|CUDA_VISIBLE_DEVICES|REPROMATRIX_.*"
    r"|(TORCHINDUCTOR|TRITON)_CACHE_DIR"
)


@dataclass(frozen=True)
class Overrides:
    exception: str | None = None
    message: str | None = None
    output: str | None = None
    reported: str | None = None
    requirements: tuple[str, ...] = ()
    vary: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()
    arguments: tuple[str, ...] = ()

    @property
    def symptom(self) -> dict[str, str]:
        keys = {"exception": self.exception, "message": self.message, "output": self.output}
        return {key: value for key, value in keys.items() if value is not None}

    @property
    def change_the_run(self) -> bool:
        return bool(self.requirements or self.vary or self.variables or self.arguments)


def overridden(case: Case, overrides: Overrides) -> Case:
    """With all but its packages, which take an installer to work out."""
    keys = {"symptom": overrides.symptom, "reported": overrides.reported}
    try:
        settings = Settings.model_validate({key: value for key, value in keys.items() if value})
    except ValidationError as error:
        first = error.errors()[0]
        problem = first["msg"].removeprefix("Value error, ").replace("`message`", "--message")
        raise InputError(f"--{first['loc'][-1]}: {problem}.") from None
    variables = tuple(sorted(dict(map(_variable, overrides.variables)).items()))
    inputs = (overrides.arguments, variables)
    return replace(
        case,
        symptoms=tuple(Symptom(**one.model_dump()) for one in settings.symptom) or case.symptoms,
        reported=full_version(settings.reported) or case.reported,
        arguments=overrides.arguments,
        variables=variables,
        digest=digest(case.digest, inputs) if any(inputs) else case.digest,
    )


def _variable(text: str) -> tuple[str, str]:
    name, has_value, value = text.partition("=")
    if not re.fullmatch(r"[A-Za-z_]\w*", name):
        raise InputError(f"--env: '{name}' is not a variable's name. Write NAME or NAME=VALUE.")
    if _RESERVED.fullmatch(name):
        raise InputError(f"--env {name}: each attempt has its own. Drop it.")
    if not has_value and name not in os.environ:
        raise InputError(f"--env {name}: it is not set. Set it, or write {name}=VALUE.")
    return name, value if has_value else os.environ[name]

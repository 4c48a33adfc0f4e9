"""The options of `try`, `bisect` and `add`, which stand in for a header's keys."""

import os
from dataclasses import dataclass, field, replace

from pydantic import ValidationError

from repromatrix.cases.inputs import with_inputs_settled
from repromatrix.cases.load import full_version
from repromatrix.cases.schema import Settings, checked_variable
from repromatrix.model.case import Case, Symptom
from repromatrix.model.errors import InputError


@dataclass(frozen=True)
class Overrides:
    # Its keys are named as the options are.
    symptom: dict[str, object] = field(default_factory=dict)
    reported: str | None = None
    requirements: tuple[str, ...] = ()
    vary: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()
    ranks: int | None = None
    arguments: tuple[str, ...] = ()

    @property
    def change_the_run(self) -> bool:
        logs = self.symptom.keys() & {"recompiles", "graph-break"}
        inputs = (self.requirements, self.vary, self.variables, self.arguments, logs)
        return any(inputs) or self.ranks is not None

    def settings(self) -> Settings:
        keys = {"symptom": self.symptom, "reported": self.reported, "ranks": self.ranks}
        try:
            settings = Settings.model_validate({key: value for key, value in keys.items() if value})
        except ValidationError as error:
            first = error.errors()[0]
            problem = first["msg"].removeprefix("Value error, ").replace("`message`", "--message")
            key = first["loc"][-1]
            options = [key] if isinstance(key, str) else self.symptom
            raise InputError(f"{' '.join(f'--{one}' for one in options)}: {problem}.") from None
        return settings.model_copy(update={"env": dict(map(_variable, self.variables))})


def overridden(case: Case, overrides: Overrides) -> Case:
    """With all but its packages, which take an installer to work out."""
    settings = overrides.settings()
    case = replace(
        case,
        symptoms=tuple(Symptom(**one.model_dump()) for one in settings.symptom) or case.symptoms,
        reported=full_version(settings.reported) or case.reported,
        arguments=overrides.arguments,
        variables=(*case.variables, *settings.env.items()),
        ranks=case.ranks if overrides.ranks is None else overrides.ranks,
    )
    return with_inputs_settled(case)


def _variable(text: str) -> tuple[str, str]:
    name, has_value, value = text.partition("=")
    try:
        checked_variable(name)
    except ValueError as problem:
        raise InputError(f"--env: {problem}.") from None
    if not has_value and name not in os.environ:
        raise InputError(f"--env {name}: it is not set. Set it, or write {name}=VALUE.")
    return name, value if has_value else os.environ[name]

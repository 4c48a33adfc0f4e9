"""Lets a command take a dataclass of options as one parameter, which typer cannot do itself."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Any


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """typer sees each field of a dataclass parameter as a parameter of its own."""
    groups: dict[str, Any] = {}
    flat: list[Parameter] = []
    for name, parameter in signature(command).parameters.items():
        if is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            flat += signature(groups[name]).parameters.values()
        else:
            flat.append(parameter)

    @wraps(command)
    def call(**values: Any) -> None:
        filled = {
            name: group(**{field.name: values.pop(field.name) for field in fields(group)})
            for name, group in groups.items()
        }
        command(**values, **filled)

    call.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    vars(call)["__signature__"] = Signature([p.replace(kind=p.KEYWORD_ONLY) for p in flat])
    return call

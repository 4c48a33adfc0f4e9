"""Reads a Jupyter notebook as one script, its prose and its output."""

import json
import re
from dataclasses import dataclass
from typing import Any

from repromatrix.intake.code import syntax_error, with_result_printed
from repromatrix.intake.magics import without_magics
from repromatrix.model.errors import InputError
from repromatrix.model.text import printable

_OTHER_LANGUAGE = re.compile(r"\s*%%(?:bash|sh|script|html|markdown|javascript|js|latex)\b")


@dataclass(frozen=True)
class Notebook:
    script: str
    prose: str
    output: str


def read_notebook(text: str, name: str) -> Notebook:
    try:
        cells = json.loads(text)["cells"]
        prose = [_joined(cell["source"]) for cell in cells if cell["cell_type"] == "markdown"]
        code = [cell for cell in cells if cell["cell_type"] == "code"]
        code = [cell for cell in code if not _OTHER_LANGUAGE.match(_joined(cell["source"]))]
        return Notebook(
            "\n\n".join(filter(None, map(_code_of, code))),
            "\n\n".join(prose),
            "\n".join(_text_of(one) for cell in code for one in _own_outputs(cell)),
        )
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InputError(f"{name}: not a valid notebook. Save it again from Jupyter.") from None


def _joined(text: str | list[str]) -> str:
    return printable("".join(text))


def _code_of(cell: dict[str, Any]) -> str:
    code = _joined(cell["source"])
    if syntax_error(code):
        code = without_magics(code)
    has_result = any(one["output_type"] == "execute_result" for one in cell.get("outputs", ()))
    may_have_result = not cell.get("execution_count") and not code.rstrip().endswith(";")
    return (with_result_printed(code) if has_result or may_have_result else code).strip("\n")


def _own_outputs(cell: dict[str, Any]) -> list[dict[str, Any]]:
    """Less what a shell command or a magic printed, which the script will not."""
    has_magic = syntax_error(_joined(cell["source"]))
    return [
        one for one in cell.get("outputs", ()) if not (has_magic and one.get("name") == "stdout")
    ]


def _text_of(output: dict[str, Any]) -> str:
    if output["output_type"] == "error":
        return _joined(f"Traceback (most recent call last):\n{output['ename']}: {output['evalue']}")
    return _joined(output.get("text") or output.get("data", {}).get("text/plain", "")).rstrip()

"""Reads a Jupyter notebook as one script, its prose and its output."""

import json
import re
from dataclasses import dataclass
from typing import Any

from repromatrix.intake.code import syntax_error, with_result_printed
from repromatrix.intake.magics import without_magics, without_shell_cell
from repromatrix.model.errors import InputError
from repromatrix.model.text import MAX_INPUT_BYTES, format_size, printable

_ONLY_DISPLAYS = re.compile(r"\s*%%(?:html|markdown|javascript|js|latex|svg)\b")
_SHELL_CELL = re.compile(r"\s*%%(?:bash|sh|shell|script)\b.*")


@dataclass(frozen=True)
class Notebook:
    script: str
    prose: str
    output: str


def read_notebook(text: str, name: str) -> Notebook:
    try:
        cells = json.loads(text)["cells"]
        # A cell of another type is an error, since passing over it could drop the repro.
        by_type: dict[str, list[dict[str, Any]]] = {"code": [], "markdown": [], "raw": []}
        for cell in cells:
            by_type[cell["cell_type"]].append(cell)
        code = [one for one in by_type["code"] if not _ONLY_DISPLAYS.match(_joined(one["source"]))]
        notebook = Notebook(
            "\n\n".join(filter(None, map(_code_of, code))),
            "\n\n".join(_joined(cell["source"]) for cell in by_type["markdown"]),
            "\n".join(_text_of(one) for cell in code for one in _own_outputs(cell)),
        )
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InputError(f"{name}: not a valid notebook. Save it again from Jupyter.") from None
    if len(notebook.script + notebook.prose + notebook.output) > MAX_INPUT_BYTES:
        raise InputError(
            f"{name}: its text is over the limit of {format_size(MAX_INPUT_BYTES)}. "
            "Clear the long outputs, and save it again."
        )
    return notebook


def _joined(text: str | list[str]) -> str:
    return printable("".join(text))


def _code_of(cell: dict[str, Any]) -> str:
    code = _joined(cell["source"])
    if shell := _SHELL_CELL.match(code):
        return without_shell_cell(code[shell.end() :])
    if code.lstrip().startswith("%%timeit"):
        # Such a cell shows its time, and not its last value.
        return without_magics(code).strip("\n")
    if syntax_error(code):
        code = without_magics(code)
    has_result = any(one["output_type"] == "execute_result" for one in cell.get("outputs", ()))
    may_have_result = not cell.get("execution_count") and not code.rstrip().endswith(";")
    return (with_result_printed(code) if has_result or may_have_result else code).strip("\n")


def _own_outputs(cell: dict[str, Any]) -> list[dict[str, Any]]:
    """Returns a cell's outputs, less what a shell or a magic printed, as the script will not."""
    code = _joined(cell["source"])
    if _SHELL_CELL.match(code):
        return []
    has_magic = syntax_error(code)
    return [
        one for one in cell.get("outputs", ()) if not (has_magic and one.get("name") == "stdout")
    ]


def _text_of(output: dict[str, Any]) -> str:
    if output["output_type"] == "error":
        return _joined(f"Traceback (most recent call last):\n{output['ename']}: {output['evalue']}")
    return _joined(output.get("text") or output.get("data", {}).get("text/plain", "")).rstrip()

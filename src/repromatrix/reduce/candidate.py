"""A script on its way to being small, and the one file that it is saved as."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from repromatrix.cases.block import write_block
from repromatrix.cases.checkout import Files
from repromatrix.model.case import DEFAULT_TIMEOUT, Case
from repromatrix.model.cell import Pins
from repromatrix.reduce.trees import edited, names_in, with_first


@dataclass(frozen=True)
class Candidate:
    code: str
    # What it may still need of the project's files, packages and environment variables.
    files: Files = ()
    dependencies: tuple[str, ...] = ()
    variables: Pins = ()

    @property
    def lines(self) -> int:
        return lines_of_code(self.code)

    def script(self, case: Case, torch: str) -> str:
        """Returns the file, whose header follows the `case` and pins a torch with the bug."""
        symptoms = [symptom.keys for symptom in case.symptoms]
        settings = {
            "symptom": symptoms[0] if len(symptoms) == 1 else symptoms,
            "device": "cuda" if case.device == "cuda" else "",
            "timeout": case.timeout if case.timeout != DEFAULT_TIMEOUT else None,
            "env": dict(self.variables),
            **{key: getattr(case, key) for key in ("ranks", "network", "nvcc")},
        }
        top = {
            "requires-python": case.requires_python,
            "dependencies": [f"torch=={torch}", *self.dependencies],
        }
        tree = ast.parse(self.code)
        if self.files:
            # The files are not beside the script. Setting __file__ would mislead multiprocessing.
            own = (name for name in names_in(tree) if name.id == "__file__")
            tree = edited(tree, dict.fromkeys(own, ast.Constant("./repro.py")))
        code = ast.unparse(with_first(tree, "\n".join(self._set_up())))
        # ast.unparse puts a blank line between a class and its first method.
        code = re.sub(r"(?m)^( *class .*:\n)\n", r"\1", code)
        return write_block(top, settings) + code + "\n"

    def _set_up(self) -> Iterator[str]:
        """The files go into a new folder, so that running the script overwrites nobody's."""
        if self.variables or self.files:
            yield "import os"
        for name, value in self.variables:
            yield f"os.environ[{name!r}] = {value!r}"
        if not self.files:
            return
        yield "import pathlib, tempfile\nos.chdir(tempfile.mkdtemp())"
        if any(name.endswith(".py") for name, _ in self.files):
            yield "import sys\nsys.path.insert(0, os.getcwd())"
        for folder in sorted({str(PurePosixPath(name).parent) for name, _ in self.files} - {"."}):
            yield f"os.makedirs({folder!r}, exist_ok=True)"
        for name, data in self.files:
            yield f"pathlib.Path({name!r}).write_bytes({data!r})"


def lines_of_code(source: str) -> int:
    return sum(line.strip()[:1] not in ("", "#") for line in source.split("\n"))

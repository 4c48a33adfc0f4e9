"""The nox sessions of a project. `add_sessions` is this package's only public Python function."""

import re
import sys
from pathlib import Path

import nox

from repromatrix.matrix.expand import offline_cell_ids
from repromatrix.matrix.file import read_matrix
from repromatrix.model.errors import InputError
from repromatrix.shipped import PACKAGE

__all__ = ["add_sessions"]


def add_sessions(noxfile: str) -> None:
    """Adds `matrix`, `cell(ID)`, `report`, `images` and `ci`. Pass the noxfile's `__file__`."""
    ids = _cell_ids(Path(noxfile).resolve().with_name("matrix.yaml"))

    @nox.session(venv_backend="none")
    def matrix(session: nox.Session) -> None:
        """Run every cell, confirm the changes, write the report and print the verdicts."""
        _call(session, "run")

    @nox.session(venv_backend="none", default=False, allow_parallel=True)
    @nox.parametrize("id", [nox.param(name, id=name) for name in ids])
    def cell(session: nox.Session, id: str) -> None:
        """Record the observations of one cell."""
        _call(session, "run", "--cell", id, "--record-only")

    @nox.session(venv_backend="none", default=False)
    def report(session: nox.Session) -> None:
        """Write the report from the stored results."""
        _call(session, "report")

    @nox.session(venv_backend="none", default=False)
    def images(session: nox.Session) -> None:
        """Build the Docker images. With --registry, also --push or --pull them."""
        _call(session, "images")

    @nox.session(venv_backend="none", default=False)
    def ci(session: nox.Session) -> None:
        """Take a step of the GitHub workflows."""
        _call(session, "ci")


def _cell_ids(matrix: Path) -> list[str]:
    """The matrix's cells, and any other asked for by name: `plan` may know a newer release."""
    arguments = " ".join(sys.argv)
    profile = re.search(r"--profile[ =]([^\s-]\S*)", arguments)
    try:
        listed = offline_cell_ids(read_matrix(matrix, profile[1] if profile else None))
    except InputError as error:
        # The other sessions still work, and `matrix` fails with this message.
        print(f"No cell sessions: {error}", file=sys.stderr)
        listed = []
    asked = re.findall(r"\bcell\((torch[\w.+]+-py[\d.]+-\w+)\)", arguments)
    # With no id at all, nox would skip the session and call that a success.
    return list(dict.fromkeys([*listed, *asked])) or ["none"]


def _call(session: nox.Session, *arguments: str) -> None:
    command = (sys.executable, "-P", "-m", "repromatrix", *arguments, *session.posargs)
    # In a checkout, the package is found through the noxfile's own sys.path.
    env = {"PYTHONPATH": str(PACKAGE.parent)}
    # After Ctrl-C, nox would allow only half a second for ending attempts and containers.
    session.run(*command, env=env, log=False, stderr=None, interrupt_timeout=60)

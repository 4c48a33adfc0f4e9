"""`init`: gives a repository the files that it needs."""

import json
import os
from importlib import metadata
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from repromatrix import shipped
from repromatrix.model.errors import InputError

_NOXFILE = '''\
# /// script
# requires-python = ">=3.11"
# dependencies = ["nox>=2026.10.20", {requirement}]
# ///
"""`nox -s matrix` runs the scripts in cases/ on the versions in matrix.yaml."""

from repromatrix.sessions import add_sessions

add_sessions(__file__)
'''


def set_up(folder: Path, source: str) -> tuple[dict[str, bool], str]:
    """Returns whether each file was written, and a warning if the workflow cannot run as it is."""
    source = source or _own_source()
    try:
        requirement = json.dumps(str(Requirement(f"repromatrix @ {source}")))
    except InvalidRequirement:
        raise InputError(
            f"--source: '{source}' is not a URL. Write it like git+https://..."
        ) from None
    names = ("matrix.yaml", shipped.EXAMPLE_CASE, shipped.WORKFLOW)
    files = {name: shipped.read(name) for name in names}
    files["noxfile.py"] = _NOXFILE.format(requirement=requirement).encode()
    files["reports/.gitignore"] = b"*\n"
    # A reports folder that is there already is the repository's own.
    if (folder / "reports").exists():
        del files["reports/.gitignore"]

    written = {name: _create(folder / name, data) for name, data in files.items()}
    warning = ""
    if not written["noxfile.py"] and b"add_sessions" not in (folder / "noxfile.py").read_bytes():
        warning = f"The workflow needs this in your noxfile.py:\n\n{files['noxfile.py'].decode()}"
    elif written["noxfile.py"] and source.removeprefix("git+").startswith("file:"):
        advice = "Before you push, put a URL that GitHub can reach in noxfile.py."
        warning = f"GitHub cannot install repromatrix from {source}. {advice}"
    return written, warning


def _own_source() -> str:
    """The URL that this copy came from. Its bare name could be a stranger's package."""
    try:
        origin = json.loads(metadata.distribution("repromatrix").read_text("direct_url.json") or "")
    except (metadata.PackageNotFoundError, ValueError):
        raise InputError(
            "Cannot tell where this repromatrix came from. Name its git or wheel URL with --source."
        ) from None
    if vcs := origin.get("vcs_info"):
        return f"{vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"
    return str(origin["url"])


def _create(path: Path, data: bytes) -> bool:
    try:
        if os.path.lexists(path):
            return False
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write(data)
    except OSError as error:
        raise InputError(
            f"{path}: {error.strerror}. Name a folder that you can write to."
        ) from None
    return True

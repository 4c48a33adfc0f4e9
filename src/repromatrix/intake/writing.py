"""Writes a draft into the cases folder, never over a file that is there."""

import itertools
import os
from contextlib import suppress
from pathlib import Path

from repromatrix.cases.files import FILES_SUFFIX
from repromatrix.cases.load import load_corpus
from repromatrix.model.case import Case
from repromatrix.model.errors import InputError


def find_duplicate(case: Case, folder: Path) -> str | None:
    """The case that has this code already, or came from this report and has been edited since."""
    with suppress(InputError):
        for other in load_corpus(folder).cases.values():
            is_same_draft = case.issue and (other.id, other.issue) == (case.id, case.issue)
            if other.digest == case.digest or is_same_draft:
                return other.id
    return None


def write_case(case: Case, folder: Path) -> Path:
    # An id must be unique in every subfolder too.
    taken = {path.stem.lower() for path in folder.rglob("*.[pP][yY]")}
    stems = itertools.chain([case.id], (f"{case.id}-{number}" for number in itertools.count(2)))
    paths = (folder / f"{stem}.py" for stem in stems if stem not in taken)
    path = next(
        one for one in paths if not any(map(os.path.lexists, (one, one.with_suffix(FILES_SUFFIX))))
    )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8", errors="replace") as file:
            file.write(case.source)
        for name, data in case.files:
            copy = path.with_suffix(FILES_SUFFIX) / name
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(data)
    except OSError as error:
        raise InputError(
            f"{path}: {error.strerror}. Name a writable folder with --cases."
        ) from None
    return path

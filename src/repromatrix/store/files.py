"""A folder of results files. A run only ever adds files of its own."""

import io
import os
import secrets
import threading
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from repromatrix.model.errors import HostError, InputError
from repromatrix.model.records import IssueState, PlanRecord, Record, RunEnd
from repromatrix.store.format import FORMAT, HEADER, Decoder, Encoder, cell_of, format_of


class Store:
    def __init__(self, folder: Path, skip_newer: bool = False) -> None:
        self._skip_newer = skip_newer
        self.folder = folder
        self.records: list[Record] = []
        # Files that could not be read in full. What is whole in them still counts.
        self.damage: list[str] = []
        self._run = f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{secrets.token_hex(4)}"
        self._encoders: dict[Path, Encoder] = {}
        self._failure: HostError | None = None
        self._lock = threading.Lock()
        for path in sorted(folder.rglob("*.jsonl")):
            self._read(path)

    def _read(self, path: Path) -> None:
        try:
            content = path.read_bytes()
        except OSError as error:
            self.damage.append(f"{path}: {error.strerror}, so it was skipped.")
            return
        if not content:
            # A run was killed between creating it and writing to it.
            return
        lines = io.BytesIO(content)
        number = format_of(lines.readline())
        if number is None:
            self.damage.append(f"{path}: not a results file, so it was skipped. Remove it.")
            return
        if number > FORMAT:
            problem = (
                f"{path}: results format {number} is newer than this repromatrix reads "
                f"({FORMAT}). Upgrade repromatrix."
            )
            if not self._skip_newer:
                raise InputError(problem)
            self.damage.append(problem)
            return
        decoder, damaged = Decoder(), []
        for line_number, line in enumerate(lines, 2):
            try:
                if not line.isspace() and (record := decoder.record(line)):
                    self.records.append(record)
            except ValueError:
                damaged.append(line_number)
        if damaged:
            self.damage.append(
                f"{path}:{damaged[0]}: damaged, so {len(damaged)} of its lines were skipped. "
                "The rest still counts. Restore the file, or delete those lines."
            )

    def add(self, record: Record) -> None:
        """The record is on disk when this returns."""
        path = self.folder / self._run / f"{_file_stem(record)}.jsonl"
        with self._lock:
            # After a failed write the file may end mid-line, so nothing more is added.
            if self._failure:
                raise self._failure
            text = "" if path in self._encoders else HEADER
            text += "".join(self._encoders.setdefault(path, Encoder()).lines(record))
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("ab") as file:
                    file.write(text.encode())
                    file.flush()
                    os.fsync(file.fileno())
            except OSError as error:
                self._failure = HostError(
                    f"{path}: cannot store results: {error.strerror}. Free some disk, or name "
                    "a writable folder with --reports. Earlier results are kept."
                )
                raise self._failure from None
            self.records.append(record)

    def files_of(self, torch_versions: set[str]) -> list[Path]:
        """Each holds one cell of one run."""
        paths = sorted(self.folder.rglob("torch*.jsonl"))
        return [p for p in paths if p.stem[len("torch") :].rsplit("-", 2)[0] in torch_versions]

    def remove(self, paths: list[Path]) -> None:
        """Only for `files_of` whole versions, which is all that is ever taken out of a store."""
        stems = {path.stem for path in paths}
        self.records = [record for record in self.records if _file_stem(record) not in stems]
        for path in paths:
            path.unlink(missing_ok=True)
            with suppress(OSError):
                path.parent.rmdir()


def _file_stem(record: Record) -> str:
    if isinstance(record, PlanRecord | RunEnd | IssueState):
        return "plan"
    return cell_of(record).id

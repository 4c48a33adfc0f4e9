"""The lines of a results file. docs/architecture.md describes the format."""

import json
from collections.abc import Iterator
from typing import Any

import msgspec
from pydantic import TypeAdapter

from repromatrix.model.cell import Cell, torch_order
from repromatrix.model.records import (
    IssueState,
    Observation,
    Obstacle,
    PlanRecord,
    Record,
    Resolution,
    RunEnd,
    Setting,
    StageAttempt,
)
from repromatrix.model.text import digest
from repromatrix.store.quick import QuickReader

FORMAT = 1
HEADER = json.dumps({"format": FORMAT}) + "\n"

_TYPES: dict[str, type[Record]] = {
    "observation": Observation,
    "stage": StageAttempt,
    "obstacle": Obstacle,
    "resolution": Resolution,
    "plan": PlanRecord,
    "run-end": RunEnd,
    "issue": IssueState,
}
_NAMES = {record_type: name for name, record_type in _TYPES.items()}
_ADAPTERS = {name: TypeAdapter(record_type) for name, record_type in _TYPES.items()}
_SETTING = TypeAdapter(Setting)
# Bulky values that repeat. A file holds each once, and its records refer to it.
_SHARED = ("packages", "log")


class Encoder:
    """Writes the records of one file."""

    def __init__(self) -> None:
        self._written: set[str] = set()

    def lines(self, record: Record) -> Iterator[str]:
        name = _NAMES[type(record)]
        data = _ADAPTERS[name].dump_python(record)
        for holder, key in _shared_slots(data):
            reference = digest(holder[key])
            if reference not in self._written:
                self._written.add(reference)
                yield _line({"type": "shared", "id": reference, "value": holder[key]})
            holder[key] = reference
        yield _line({"type": name, **data})


class Decoder:
    """Reads the records of one file."""

    def __init__(self) -> None:
        self._shared: dict[str, Any] = {}
        self._settings: dict[tuple[object, ...], Setting] = {}
        self._quick = QuickReader(self._shared, self._read_setting)

    def _read_setting(self, text: bytes) -> Setting:
        data = json.loads(text)
        for holder, key in _shared_slots({"setting": data}):
            holder[key] = self._shared[holder[key]]
        return self._setting(data)

    def _setting(self, data: dict[str, Any]) -> Setting:
        """One object for all the attempts that share it, since its package list is long."""
        key = (id(data["packages"]), *data["host"].items(), *data["build"].items())
        if key not in self._settings:
            self._settings[key] = _SETTING.validate_python(data)
        return self._settings[key]

    def record(self, line: bytes) -> Record | None:
        """None for a line that is not a record itself. Raises ValueError for a damaged one."""
        return self._quick.observation(line) or self._any_record(line)

    def _any_record(self, line: bytes) -> Record | None:
        try:
            data = _parse(line)
            name = data["type"]
            if name == "shared":
                if data["id"] in self._shared:
                    # The settings that it has read may hold the earlier value.
                    self._quick = QuickReader(self._shared, self._read_setting)
                self._shared[data["id"]] = data["value"]
                return None
            for holder, key in _shared_slots(data):
                holder[key] = self._shared[holder[key]]
            if name == "observation":
                data["setting"] = self._setting(data["setting"])
            record = _ADAPTERS[name].validate_python(data)
        except (KeyError, TypeError, AttributeError, RecursionError) as error:
            raise ValueError(line) from error
        for version in _versions(record):
            torch_order(version)
        return record


def format_of(header: bytes) -> int | None:
    try:
        number = json.loads(header)["format"]
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
    return number if isinstance(number, int) else None


def _parse(line: bytes) -> Any:
    try:
        return msgspec.json.decode(line)
    except ValueError:
        # A log can hold lone surrogates, which only the slower parser takes.
        return json.loads(line)


def _shared_slots(data: dict[str, Any]) -> list[tuple[dict[str, Any], str]]:
    data = data.get("attempt", data)
    holders = (data, data.get("setting", {}))
    return [(holder, key) for holder in holders for key in _SHARED if key in holder]


def _versions(record: Record) -> list[str]:
    if isinstance(record, RunEnd | IssueState):
        return []
    if isinstance(record, PlanRecord):
        return [*record.releases, *(v for cell in record.cells for v in (cell.torch, cell.python))]
    return [cell_of(record).torch, cell_of(record).python]


def cell_of(record: Observation | StageAttempt | Obstacle | Resolution) -> Cell:
    if isinstance(record, Resolution):
        return record.cell
    return (record.attempt if isinstance(record, StageAttempt) else record).trial.cell


def _line(data: dict[str, Any]) -> str:
    return json.dumps(data, separators=(",", ":")) + "\n"

"""Reads an observation as we write it, several times faster and in a fraction of the memory."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import MISSING, fields
from functools import cache, lru_cache
from typing import Any

import msgspec
from msgspec import Raw

from repromatrix.model.cell import Cell, Trial, torch_order
from repromatrix.model.records import Checkup, Limits, Observation, Setting, Sighting


def _draft_of(record_type: type, tag: str | None = None, **types: Any) -> Any:
    """A mutable class with the same fields, but for `types`. A `Raw` one is left as text."""
    parts = []
    for one in fields(record_type):
        default = msgspec.NODEFAULT if one.default is MISSING else one.default
        parts.append((one.name, types.get(one.name, one.type), default))
    return msgspec.defstruct("Draft", parts, tag=tag, gc=False, forbid_unknown_fields=True)


_read_draft = msgspec.json.Decoder(
    _draft_of(
        Observation,
        tag="observation",
        trial=_draft_of(Trial, cell=Raw),
        **dict.fromkeys(("setting", "checkup", "limits", "sighting"), Raw),
    )
).decode
# These repeat, so equal text gives one object.
_checkup = lru_cache(1024)(msgspec.json.Decoder(Checkup).decode)
_limits = lru_cache(1024)(msgspec.json.Decoder(Limits).decode)
_sighting = lru_cache(1024)(msgspec.json.Decoder(Sighting).decode)


@cache
def _cell(text: bytes) -> Cell:
    cell = msgspec.json.decode(text, type=Cell)
    torch_order(cell.torch)
    torch_order(cell.python)
    return cell


class QuickReader:
    """For one file, whose `shared` values and settings it is given."""

    def __init__(self, shared: Mapping[str, Any], setting: Callable[[bytes], Setting]) -> None:
        self._shared = shared
        self._setting = cache(setting)

    def observation(self, line: bytes) -> Observation | None:
        """None for anything unusual. Only the full decoder may call a line damaged."""
        if not (line.startswith(b'{"type":"observation",') and line.isascii()):
            return None
        try:
            draft = _read_draft(line)
            trial = draft.trial
            draft.trial = Trial(sys.intern(trial.case), _cell(bytes(trial.cell)), trial.vary)
            draft.script = sys.intern(draft.script)
            draft.setting = self._setting(bytes(draft.setting))
            draft.checkup = _checkup(bytes(draft.checkup))
            draft.limits = _limits(bytes(draft.limits))
            draft.sighting = _sighting(bytes(draft.sighting))
            draft.log = self._shared[draft.log]
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            return None
        return Observation(*msgspec.structs.astuple(draft)) if isinstance(draft.log, str) else None

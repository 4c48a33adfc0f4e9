"""Remembers judgements between commands, since reading every log again is most of their time."""

import hashlib
import marshal
import os
import secrets
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import astuple
from functools import cache
from pathlib import Path
from typing import Any

import packaging

from repromatrix.model.case import Case
from repromatrix.model.records import Observation
from repromatrix.model.signature import Signature
from repromatrix.model.text import digest
from repromatrix.model.verdict import Outcome
from repromatrix.verdicts.judge import Criterion, Judgement, judge

# Fewer are judged again in less time than a large cache takes to write.
WORTH_SAVING = 1000

_PACKAGE = Path(__file__).parents[1]
_JUDGING_CODE = ("model/*.py", "store/*.py", "verdicts/*.py", "runner/judgements.py")

_Row = tuple[str, str, tuple[Any, ...] | None]
_Table = dict[bytes, _Row]
"""One case's judgements under one criterion, by the origin of each observation."""


class Judgements:
    """Keyed on all that `judge` reads, and on its code. The file can be deleted at any time."""

    def __init__(self, path: Path, origins: Mapping[Observation, bytes]) -> None:
        self._path = path
        self._origins = origins
        self._code = _code_digest()
        self._tables = self._load()
        self._in_use: dict[tuple[Case, Criterion], _Table | None] = {}
        self._last: tuple[Case, Criterion, _Table | None] | None = None
        self._rows: dict[_Row, _Row] = {}
        self._unsaved = 0

    def judge(self, observation: Observation, case: Case, criterion: Criterion) -> Judgement:
        origin, table = self._origins.get(observation), self._table(case, criterion)
        if origin is None or table is None:
            return judge(observation, case, criterion)
        if origin not in table:
            row = _row(judge.__wrapped__(observation, case, criterion))
            table[origin] = self._rows.setdefault(row, row)
            self._unsaved += 1
        return _judgement(table[origin])

    def _table(self, case: Case, criterion: Criterion) -> _Table | None:
        # A case's attempts come in a row, and hashing it for each of them adds up.
        last = self._last
        if not last or last[0] is not case or last[1] is not criterion:
            last = self._last = case, criterion, self._look_up(case, criterion)
        return last[2]

    def _look_up(self, case: Case, criterion: Criterion) -> _Table | None:
        if (case, criterion) not in self._in_use:
            # A pattern has a time limit, so its judgement also depends on the machine's load.
            is_timed = any(symptom.pattern for symptom in criterion.symptoms)
            key = digest(case), digest(criterion)
            self._in_use[case, criterion] = None if is_timed else self._tables.setdefault(key, {})
        return self._in_use[case, criterion]

    def save(self, cases: Iterable[Case]) -> None:
        """Drops what belongs to no case and to no stored observation any more."""
        if self._unsaved < WORTH_SAVING or not self._code:
            return
        self._unsaved = 0
        current, stored = set(map(digest, cases)), set(self._origins.values())
        body = marshal.dumps(
            {
                key: {origin: row for origin, row in table.items() if origin in stored}
                for key, table in self._tables.items()
                if key[0] in current
            }
        )
        draft = self._path.with_suffix(f".{secrets.token_hex(4)}")
        with suppress(OSError):
            try:
                draft.parent.mkdir(parents=True, exist_ok=True)
                draft.write_bytes(self._seal(body) + body)
                os.replace(draft, self._path)
            finally:
                draft.unlink(missing_ok=True)

    def _load(self) -> dict[tuple[str, str], _Table]:
        try:
            data = self._path.read_bytes()
        except OSError:
            return {}
        seal, body = data[:32], data[32:]
        return marshal.loads(body) if seal == self._seal(body) else {}

    def _seal(self, body: bytes) -> bytes:
        """Fits neither a damaged file nor one that other code wrote."""
        return hashlib.sha256(self._code.encode() + body).digest()


def _code_digest() -> str:
    """Empty if the source cannot be read, and then nothing is saved."""
    try:
        sources = [[p.read_bytes() for p in sorted(_PACKAGE.glob(g))] for g in _JUDGING_CODE]
    except OSError:
        return ""
    return digest(sources, sys.version, packaging.__version__) if all(sources) else ""


def _row(judgement: Judgement) -> _Row:
    signature = judgement.signature
    return judgement.outcome.value, judgement.reason, astuple(signature) if signature else None


@cache
def _judgement(row: _Row) -> Judgement:
    outcome, reason, signature = row
    return Judgement(Outcome(outcome), reason, Signature(*signature) if signature else None)

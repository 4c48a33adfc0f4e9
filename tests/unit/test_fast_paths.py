"""Each short cut gives what the long way does."""

import copy
import json
from pathlib import Path

import pytest
from rich.console import Console

from repromatrix.report.terminal import verdict_table
from repromatrix.store.format import Decoder
from repromatrix.verdicts.judge import Criterion, judge
from repromatrix.verdicts.results import _weigh, result_of
from support.records import CASE, ENDINGS, PLATFORM, make_case, observe, series, verdict_of

FILES = sorted((Path(__file__).parents[1] / "fixtures/format-1").glob("*/*/torch*.jsonl"))
ODD_VALUES = (None, True, 1, 1.0, 10**30, "1", "main", "\udcff", [], ["a"], {}, float("nan"))


def read(decode, line):
    try:
        return repr(decode(line))
    except ValueError:
        return "damaged"


def variants(value):
    """With one part of it replaced, missing or added, in every way."""
    yield from ODD_VALUES
    if isinstance(value, dict):
        yield value | {"unknown": 1}
        yield from ({k: v for k, v in value.items() if k != key} for key in value)
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            for variant in variants(value[key]):
                changed = copy.copy(value)
                changed[key] = variant
                yield changed


def test_every_real_observation_is_read_the_quick_way_and_alike():
    for path in FILES:
        decoder = Decoder()
        for line in path.read_bytes().splitlines()[1:]:
            record = decoder._any_record(line)
            if json.loads(line)["type"] == "observation":
                assert repr(decoder._quick.observation(line)) == repr(record)


def test_an_odd_or_damaged_observation_is_read_as_the_full_decoder_reads_it():
    decoder, lines = Decoder(), FILES[-1].read_bytes().splitlines()[1:]
    for line in lines:
        decoder.record(line)
    line = next(line for line in lines if b'"links"' in line)
    odd = [json.dumps(one, separators=(",", ":")).encode() for one in variants(json.loads(line))]
    odd += [line[:n] + byte + line[n + 1 :] for n in range(len(line)) for byte in (b"", b"\xff")]
    for text in odd:
        assert read(decoder.record, text) == read(decoder._any_record, text), text


@pytest.mark.parametrize("kind", ENDINGS)
@pytest.mark.parametrize(
    "case",
    [
        CASE,
        make_case(body="import torch, os"),
        make_case(dependencies=["torch>=2.9"]),
        make_case(dependencies=["einops"]),
        make_case("device = 'cuda'"),
    ],
)
def test_a_lone_attempt_gives_the_result_that_weighing_it_would(case, kind):
    attempt = observe("2.8.0", kind)
    arguments = case, Criterion(case.symptoms), attempt.trial, PLATFORM, (attempt,), judge
    assert repr(result_of(*arguments)) == repr(_weigh(*arguments))


@pytest.mark.parametrize("pattern", ["R" * 200 + "P" * 100, "RP" * 150])
def test_the_terminal_table_has_room_for_verdicts_beside_hundreds_of_nightlies(pattern):
    nights = (f"2.17.0.dev{20260000 + night}:{kind}" for night, kind in enumerate(pattern))
    console = Console(width=80)
    with console.capture() as captured:
        console.print(verdict_table([verdict_of(series(f"2.8.0:R {' '.join(nights)}"))]))
    for words in ("Fixed", "2.8.0", "dev20260299", "nightlies left out"):
        assert words in captured.get()

"""Cuts a message into the phrases that it shares with other occurrences of its error."""

import itertools
import re
from dataclasses import dataclass

import regex

from repromatrix.judge.patterns import MAX_SECONDS
from repromatrix.lookup.names import Names
from repromatrix.lookup.text import general_words_of
from repromatrix.model.case import Symptom
from repromatrix.privacy import publishable

MAX_LINE = 1000
# Stands for a name or a path of the script's own.
GAP = "_"
_PATH = re.compile(r"(?:<\w+>|~)?(?:/(?:(?!\.py\b)[\w.+-])+){2,}")


@dataclass(frozen=True)
class Key:
    # Its line of the message, in three parts.
    before: str
    text: str
    after: str


def key_in(message: str, symptom: Symptom) -> Key | None:
    """With no message in the symptom, it is the first line."""
    pattern = symptom.pattern or (regex.escape(symptom.message) if symptom.message else ".*")
    try:
        found = regex.search(pattern, message, timeout=MAX_SECONDS)
    except TimeoutError:
        return None
    if not found:
        return None
    before = message[: found.start()].rpartition("\n")[2][-MAX_LINE:]
    text, _, more = found[0][:MAX_LINE].partition("\n")
    after = "" if more else message[found.end() :].partition("\n")[0][:MAX_LINE]
    # Whole words, though the symptom may name only a part of one.
    whole = re.fullmatch(r"(.*?)(\w*)", before), re.fullmatch(r"(\w*)(.*)", after)
    if whole[0] and whole[1]:
        return Key(whole[0][1], whole[0][2] + text + whole[1][1], whole[1][2])
    return Key(before, text, after)


def public_words(text: str) -> list[str]:
    return general_words_of(publishable(text))


def with_gaps(text: str, names: Names) -> list[str]:
    words = public_words(_PATH.sub(f" {GAP} ", text))
    # Dynamo names the rest of a function, after a graph break, for that function.
    return [GAP if w in names.own or w.startswith("torch_dynamo_resume") else w for w in words]


def fixed_words(text: str, names: Names) -> list[str]:
    return [word for word in with_gaps(text, names) if word != GAP]


def phrases_of(words: list[str]) -> tuple[str, ...]:
    runs = itertools.groupby(words, lambda word: word == GAP)
    return tuple(" ".join(run) for is_gap, run in runs if not is_gap)

"""What a text must hold for a case to be found, and how far that can be trusted."""

from dataclasses import dataclass
from enum import StrEnum

from repromatrix.lookup.text import FRAME


class Level(StrEnum):
    """From the surest."""

    SAME = "same"
    MAY_BE = "may-be"
    WORDS = "words"


class Basis(StrEnum):
    """Why a case was found, from the surest."""

    ISSUE = "issue"
    FRAME = "frame"
    WHOLE_MESSAGE = "whole-message"
    PART_OF_MESSAGE = "part-of-message"
    COMMON_MESSAGE = "common-message"
    FIRST_LINE = "first-line"
    CRASH = "crash"
    DECLARED = "declared"
    WORDS = "words"

    @property
    def level(self) -> Level:
        if self in (Basis.ISSUE, Basis.FRAME, Basis.WHOLE_MESSAGE):
            return Level.SAME
        return Level.WORDS if self is Basis.WORDS else Level.MAY_BE


@dataclass(frozen=True)
class Clue:
    """Each phrase is some words with spaces between them."""

    basis: Basis
    all_of: tuple[str, ...]
    # If there are any, the text must also hold one of these.
    one_of: tuple[str, ...] = ()
    none_of: tuple[str, ...] = ()
    # If given, `all_of` must come after this phrase, with no frame in between.
    after: str = ""

    def is_in(self, words: str) -> bool:
        def has(phrase: str) -> bool:
            return f" {phrase} " in words

        places = [words]
        if self.after:
            rests = words.split(f" {self.after} ")[1:]
            places = [" " + rest.partition(f" {FRAME} ")[0] + " " for rest in rests]
        has_all = any(all(f" {phrase} " in place for phrase in self.all_of) for place in places)
        has_context = not self.one_of or any(map(has, self.one_of))
        return has_all and has_context and not any(map(has, self.none_of))

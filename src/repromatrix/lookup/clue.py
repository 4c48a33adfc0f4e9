"""What a text must hold for a case to be found, and how far that can be trusted."""

from dataclasses import dataclass
from enum import StrEnum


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

    def is_in(self, words: str) -> bool:
        def has(phrase: str) -> bool:
            return f" {phrase} " in words

        has_context = not self.one_of or any(map(has, self.one_of))
        return all(map(has, self.all_of)) and has_context and not any(map(has, self.none_of))

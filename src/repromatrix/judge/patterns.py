"""Matches a case's `pattern`, within a time limit that Python's own `re` cannot enforce."""

import regex

from repromatrix.model.symptom import Worded

MAX_SECONDS = 1.0

# These patterns have timed out, and would cost the limit again on every attempt.
_too_slow: set[str] = set()


class SlowPattern(Exception):
    """The pattern took too long, so whether it matches is unknown."""


def fits_message(wanted: Worded, message: str) -> bool:
    has_text = not wanted.message or wanted.message in message
    if not (has_text and wanted.pattern):
        return has_text
    try:
        if wanted.pattern not in _too_slow:
            return bool(regex.search(wanted.pattern, message, timeout=MAX_SECONDS))
    except TimeoutError:
        _too_slow.add(wanted.pattern)
    raise SlowPattern

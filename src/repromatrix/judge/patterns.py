"""Matches a case's `pattern`, within a time limit that Python's own `re` cannot enforce."""

MAX_SECONDS = 1.0

# Each would cost the limit again on every attempt of its case.
_too_slow: set[str] = set()


class SlowPattern(Exception):
    """Whether it matches is unknown."""


def is_found(pattern: str, text: str) -> bool:
    # Here, since most cases have no pattern.
    import regex

    try:
        if pattern not in _too_slow:
            return bool(regex.search(pattern, text, timeout=MAX_SECONDS))
    except TimeoutError:
        _too_slow.add(pattern)
    raise SlowPattern(
        f"its `pattern` takes over {MAX_SECONDS:g} s to match: remove nested repeats, such as (a+)+"
    )

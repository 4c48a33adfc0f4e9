"""Takes this machine's home folder, user name and secrets out of text that is stored or shown."""

import getpass
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache

from repromatrix.model.text import hide_credentials, printable

_SECRET_NAME = re.compile(
    r"TOKEN|SECRET|PASSW(OR)?D|CREDENTIAL|(API|ACCESS|PRIVATE)_KEY|_KEY$", re.I
)
_SECRET_PARAMETER = re.compile(
    r"([?&][\w-]*(?:token|signature|sig|key|credential)=)[^&\s'\"]+", re.I
)
# Shorter values, such as "true", would blank out ordinary words.
_MIN_SECRET_LENGTH = 8


def publishable(text: str) -> str:
    return anonymous(printable(text))


def anonymous(text: str, more_secrets: Sequence[str] = (), public: str = "") -> str:
    """What `public` holds is left alone. Masking a case's own words would change its outcome."""
    for secret in (*more_secrets, *_secrets()):
        if secret not in public:
            text = text.replace(secret, "***")
    if "://" in text:
        text = _SECRET_PARAMETER.sub(
            lambda found: found[0] if found[0] in public else f"{found[1]}***",
            hide_credentials(text),
        )
    for literal, pattern, replacement in _paths():
        # The patterns are slow on a long log.
        if literal in text:
            text = pattern.sub(replacement, text)
    return text


@cache
def _secrets() -> list[str]:
    return secret_values(os.environ)


def secret_values(variables: Mapping[str, str]) -> list[str]:
    values = {value for name, value in variables.items() if _SECRET_NAME.search(name)}
    values = {value for value in values if len(value) >= _MIN_SECRET_LENGTH}
    # As a repr or a test's id shows one that holds a backslash or a line break.
    escaped = {value.encode("unicode_escape").decode() for value in values}
    return sorted(values | escaped, key=len, reverse=True)


@cache
def _paths() -> list[tuple[str, re.Pattern[str], str]]:
    home = os.path.expanduser("~").rstrip("/")
    start = r"(?:(?<![\w/.:>~-])|(?<=-[IL])|(?<=file://)|(?<=[\w/]:)(?!//))"
    paths = [(home, re.compile(rf"{start}{re.escape(home)}(?![\w-])"), "~")] if home else []
    with suppress(KeyError, OSError):
        user = getpass.getuser()
        # As a folder of an absolute path, and never of a link such as github.com/USER/project.
        folder = re.compile(rf"({start}(?:/[\w.+-]{{1,99}}){{0,20}}?/){re.escape(user)}(?=/)")
        paths.append((f"/{user}/", folder, r"\1<user>"))
    return paths

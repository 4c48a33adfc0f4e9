"""Turns IPython's magics and shell escapes into Python. The call that one holds may be the bug."""

import json
import re

# Of these options, the first group takes a value.
_OPTIONS = r"(?: +(?:-[nrpslTDiv] ?\w+|-[a-z]\b))*"
_RUNS_CODE = re.compile(
    rf"(?m)^([ \t]*(?:\w+ ?= ?)?)%%?(?:timeit|time|prun|memit)\b{_OPTIONS} *(.*)$"
)
_SETS_VARIABLE = re.compile(r"(?m)^([ \t]*)%(?:set_)?env +(\w+)[= ] *['\"]?(.*?)['\"]?$")
_RUNS_PROGRAM = re.compile(r"(?m)^([ \t]*)((?:%run|! ?(?:\w+=\S+ )*(?:python|torchrun|pytest)).*)$")
_OTHER = re.compile(r"(?m)^([ \t]*)(?:!|%{1,2})[a-z].*$|^(?:\$ |pip install ).*$")
LEFT_OUT = "# Left out: "


def has_magics(text: str) -> bool:
    return bool(re.search(r"(?m)^[ \t]*(?:\w+ ?= ?)?(?:!|%{1,2})[a-z]", text))


def with_calls_unwrapped(text: str) -> str:
    """`%timeit f(x)` becomes `f(x)`, and `%env` sets its variable."""
    text = _RUNS_CODE.sub(r"\1\2", text)
    return _SETS_VARIABLE.sub(lambda m: f'{m[1]}os.environ["{m[2]}"] = {json.dumps(m[3])}', text)


def without_magics(text: str) -> str:
    text = _RUNS_PROGRAM.sub(rf"\1pass  {LEFT_OUT}\2", with_calls_unwrapped(text))
    return _OTHER.sub(lambda magic: f"{magic[1]}pass" if magic[1] else "", text)

"""Turns IPython's magics and shell escapes into Python. The call that one holds may be the bug."""

import json
import re

from repromatrix.cases.checks import LEFT_OUT

# Of these options, the first group takes a value.
_OPTIONS = r"(?: +(?:-[a-z]?[nrpslTDivfmub][ =]?[\w./:]+|-[a-z]{1,4})(?= |$))*"
_RUNS_CODE = re.compile(
    rf"(?m)^([ \t]*(?:\w+ ?= ?)?)%%?(?:timeit|time|[lm]?prun|memit|debug)\b{_OPTIONS} *(.*)$"
)
_SETS_VARIABLE = re.compile(r"(?m)^([ \t]*)%(?:set_)?env +(\w+)[= ] *['\"]?(.*?)['\"]?$")
_MAGIC = re.compile(r"(?m)^([ \t]*)((?:! ?|%{1,2})[a-z.].*)$")
# They install, show or set up something, and run none of the repro.
_HARMLESS = re.compile(
    r"%+(pip|conda|(re)?load_ext|autoreload|matplotlib|config|capture|xmode|pdb|env|pwd|ls)\b"
    r"|! ?(pip3?|uv|conda|apt|nvidia-smi|nvcc|lscpu|uname|which|ls|pwd|cat|echo|wget|curl)\b"
    r"|! ?python3? (-V|--version|-m pip|.*collect_env)"
)
_SHELL_LINE = re.compile(r"(?m)^(?:\$ |pip install ).*$")


def has_magics(text: str) -> bool:
    return bool(re.search(r"(?m)^[ \t]*(?:\w+ ?= ?)?(?:!|%{1,2})[a-z]", text))


def with_calls_unwrapped(text: str) -> str:
    """`%timeit f(x)` becomes `f(x)`, and `%env` sets its variable."""
    text = _RUNS_CODE.sub(r"\1\2", text)
    return _SETS_VARIABLE.sub(lambda m: f'{m[1]}os.environ["{m[2]}"] = {json.dumps(m[3])}', text)


def without_magics(text: str) -> str:
    return _SHELL_LINE.sub("", _MAGIC.sub(_dropped, with_calls_unwrapped(text)))


def _dropped(found: re.Match[str]) -> str:
    indent, magic = found.groups()
    if not _HARMLESS.match(magic):
        return f"{indent}pass  {LEFT_OUT}{magic}"
    return f"{indent}pass" if indent else ""

"""Turns IPython's magics and shell escapes into Python. The call that one holds may be the bug."""

import json
import re
import textwrap
from collections.abc import Callable

from repromatrix.cases.checks import LEFT_OUT

# Of these options, the first group takes a value.
_OPTIONS = r"(?: +(?:-[a-z]?[nrpslTDivfmub][ =]?[\w./:]+|-[a-z]{1,4})(?= |$))*"
_RUNS_CODE = re.compile(
    rf"(?m)^([ \t]*(?:\w+ ?= ?)?)%%?(?:timeit|time|[lm]?prun|memit|debug)\b{_OPTIONS} *(.*)$"
)
_TIMES_CELL = re.compile(rf"\s*%%(timeit|time)\b({_OPTIONS}) *(.*)\n")
# Comments mark each line or cell that a magic timed, until it is known whether the bug is a cost.
_MARKED_LINE = re.compile(r"(?m)^(?P<indent>[ \t]*)(?P<code>\S.*)  # %(?P<magic>timeit|time)$")
_MARKED_CELL = re.compile(
    r"(?ms)^(?P<indent>)# <(?P<magic>timeit|time)>\n(?P<code>.*?)\n# </(?P=magic)>$"
)
_SETS_VARIABLE = re.compile(r"(?m)^([ \t]*)%(?:set_)?env +(\w+)[= ] *['\"]?(.*?)['\"]?$")
# A magic or a shell escape, whose result may be assigned: `files = !ls`.
_START = r"(?:\w+ ?= ?)?(?:! ?[\w.{/$]|%{1,2}[a-z])"
_MAGIC = re.compile(rf"(?m)^([ \t]*)({_START}.*)$")
_SHELL_LINE = re.compile(r"(?m)^(?:\$ |pip3? install ).*$")
_CONTINUED = re.compile(rf"(?m)^(?:[ \t]*{_START}|\$ |pip3? install )(?:.*\\[ \t]*\n)+[ \t]*")
_LINE_BREAK = re.compile(r" ?\\[ \t]*\n[ \t]*")
_HELP = re.compile(r"(?m)^(?:\?{1,2}[\w.]+|[\w.]+\?{1,2})$")
# These install, show or set up something, and run none of the repro.
_HARMLESS_MAGIC = re.compile(
    r"%+(pip|uv|conda|mamba|(re)?load_ext|autoreload|matplotlib|config|capture|xmode|pdb|env|pwd"
    r"|ls)\b"
)
_HARMLESS_COMMAND = re.compile(
    r"(sudo )?(\w+=\S* )*((pip3?|uv(?! run)|(conda|mamba)(?! run)|apt|nvidia-smi|nvcc|lscpu|uname"
    r"|which|ls|pwd|cat|echo|wget|curl|grep|head|tail|true|set)\b"
    r"|(python3?|\{sys\.executable\}) (-V|--version|-m pip|.*collect_env))"
)
_QUOTED = re.compile(r"""'[^']*'|"[^"]*"|\s#.*""")


def has_magics(text: str) -> bool:
    return bool(_MAGIC.search(text))


def with_calls_unwrapped(text: str) -> str:
    """Turns `%timeit f(x)` into `f(x)`, and `%env` into an assignment to its variable."""
    text = _CONTINUED.sub(lambda found: _LINE_BREAK.sub(" ", found[0]), text)
    text = _RUNS_CODE.sub(lambda m: m[1] + m[2] + _mark_of(m[0]), text)
    return _SETS_VARIABLE.sub(lambda m: f'{m[1]}os.environ["{m[2]}"] = {json.dumps(m[3])}', text)


def _with_cell_marked(text: str) -> str:
    """Marks a cell that is timed as a whole, unless that would take in an import or a timer."""
    found = _TIMES_CELL.match(text)
    body = text[found.end() :].strip("\n") if found else ""
    if not (found and re.search(r"(?m)^\w", body)) or re.search(r"\bimport\b|%time", body):
        return text
    magic, options, set_up = found.groups()
    # One loop is asked for where the first call is what matters, as in compiling.
    magic = "time" if re.search(r"-n ?1\b", options) else magic
    return f"{set_up}\n# <{magic}>\n{body}\n# </{magic}>"


def _mark_of(line: str) -> str:
    magic = line.split()[0]
    return f"  # {magic}" if magic in ("%timeit", "%time") else ""


def without_marks(code: str, rewrite: Callable[[str, str], str] = lambda _, code: code) -> str:
    """Rewrites each marked line or cell. `rewrite` gets its magic's name and its code."""

    def replacement(found: re.Match[str]) -> str:
        return textwrap.indent(rewrite(found["magic"], found["code"]), found["indent"])

    return _MARKED_LINE.sub(replacement, _MARKED_CELL.sub(replacement, code))


def without_magics(text: str) -> str:
    """Returns plain Python, with a comment in place of each magic that may run the repro."""
    text = _MAGIC.sub(_replacement, with_calls_unwrapped(_with_cell_marked(text)))
    return _HELP.sub("", _SHELL_LINE.sub("", text))


def without_shell_cell(commands: str) -> str:
    """Returns what stands in a script for the body of a `%%bash` cell, as for its `!` lines."""
    lines = (line.strip() for line in _LINE_BREAK.sub(" ", commands).split("\n"))
    kept = (line for line in lines if line and line[0] != "#" and not _is_harmless(f"!{line}"))
    return "\n".join(f"pass  {LEFT_OUT}!{line}" for line in kept)


def _replacement(found: re.Match[str]) -> str:
    indent, magic = found.groups()
    if not _is_harmless(magic):
        return f"{indent}pass  {LEFT_OUT}{magic}"
    return f"{indent}pass" if indent else ""


def _is_harmless(magic: str) -> bool:
    if not magic.startswith("!"):
        return bool(_HARMLESS_MAGIC.match(magic))
    commands = filter(None, map(str.strip, re.split(r"&&|[;|]", _QUOTED.sub("", magic[1:]))))
    return all(_HARMLESS_COMMAND.match(command) for command in commands)

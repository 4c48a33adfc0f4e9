"""Reads exceptions out of text, and takes echoed source lines out of it."""

import builtins
import re
from dataclasses import replace

from repromatrix.model.observations import ExceptionInfo

TRACEBACK = "Traceback (most recent call last):"

# What torch's logger puts before each line, and what torch.distributed does.
_LOG_PREFIX = re.compile(
    r"^(?:\[rank\d+\]: ?)?(?:[DIVWEC]\d{4} [\d:.]+ +\d+ \S+:\d+\] ?(?:\[[\d!/_]+\] ?)?"
    r"(?:\[__\w+\] ?)?)?"
)
_RANK_PREFIX = re.compile(r"^\[rank\d+\]: ?", re.MULTILINE)
_FRAME = re.compile(r'\s*(?:\| +)?File "[^"]*", line \d+')
# Most of a log, and so taken out in one pass.
_PLAIN_FRAMES = re.compile(r'\n  File "[^"\n]*", line \d+.*(?:\n(?:   |  File ").*)*')
_WARNING = re.compile(r"\S+:\d+: \w*Warning: ")
_OWN_WARNING = re.compile(r"\S*/work/\S+\.py:\d+: \w*Warning: ")
_WARNING_ECHO = re.compile(r"  \S")
_ECHO_TAIL = re.compile(r", code: .*")
# A failed guard is followed by the line that it came from.
_GUARD_ORIGIN = re.compile(r"  # \S+:\d+ in \S+")
# In these parts of its report, pytest indents the source or marks it with ">".
_PYTEST_REPORT = re.compile(r"^=+ (FAILURES|ERRORS|warnings summary) =+$", re.MULTILINE)
_PYTEST_TEST = re.compile(r"_{3,} \w")
_PYTEST_SECTION = re.compile(r"=+ \w|-+ Captured ")
_WAS_HANDLED = "During handling of the above"
_EXCEPTION_LINE = re.compile(r"((?:[\w<>]+\.)*)([A-Za-z_]\w*)(?:: ?(.*))?")
_NESTED = re.compile(r"(?:backend=.* raised:\n)?([A-Z]\w*(?:Error|Exception)): (.*)", re.DOTALL)
_END_OF_MESSAGE = re.compile(r"={20,}|-{20,}|During handling of the above|The above exception was")
_TORCH_BASES = {"InductorError": ("BackendCompilerFailed",)}

WRAPPERS = frozenset(
    {
        "BackendCompilerFailed",
        "BaseExceptionGroup",
        "InternalTorchDynamoError",
        "LoweringException",
        "ProcessRaisedException",
        "TorchRuntimeError",
    }
)


def without_source(text: str) -> str:
    """Removes the source that tracebacks and warnings quote, which may hold the symptom's text."""
    if "  " not in text:
        return text
    kept = []
    echo_below: int | None = None
    follows_warning = False
    awaits_echo: object = False
    for line in _without_pytest_source(_PLAIN_FRAMES.sub("", text)).split("\n"):
        content = _LOG_PREFIX.sub("", line)
        indent = len(content) - len(content.lstrip(" |"))
        is_echo = follows_warning and _WARNING_ECHO.match(content)
        # A warning in the script always has its echo, which may be several lines below its first.
        awaits_echo = _OWN_WARNING.match(content) or (awaits_echo and not is_echo)
        follows_warning = bool(awaits_echo or _WARNING.match(content))
        if _FRAME.match(content):
            echo_below = indent
        elif not is_echo and (echo_below is None or indent <= echo_below):
            echo_below = None
            kept.append(_ECHO_TAIL.sub("", line) if "# File: " in line else _without_guard(line))
    return "\n".join(kept)


def _without_guard(line: str) -> str:
    origins = list(_GUARD_ORIGIN.finditer(line))
    if not origins or line.find("  # ") == origins[-1].start():
        return line
    return line[: line.find("  # ")] + line[origins[-1].end() :]


def _without_pytest_source(text: str) -> str:
    if not _PYTEST_REPORT.search(text):
        return text
    kept, is_quoting = [], False
    for line in text.split("\n"):
        if _PYTEST_REPORT.match(line) or _PYTEST_TEST.match(line):
            is_quoting = True
        elif _PYTEST_SECTION.match(line):
            is_quoting = False
        if not (is_quoting and line.startswith(("    ", ">"))):
            kept.append(line)
    return "\n".join(kept)


def own_words(message: str) -> str:
    """An exception's message, less the user code that Dynamo appends."""
    return without_source(message.partition("\nfrom user code:")[0]).strip()


def printed_exceptions(text: str) -> list[tuple[str, ExceptionInfo]]:
    """Each traceback's exception, with the line that introduces the traceback."""
    if TRACEBACK not in text:
        return []
    if "[rank" in text:
        text = _RANK_PREFIX.sub("", text)
    lines = _PLAIN_FRAMES.sub("", text).split("\n")
    # torch logs the tracebacks of errors that it recovers from, each line behind a prefix.
    starts = [
        n
        for n, line in enumerate(lines)
        if line.endswith(TRACEBACK) and line[0] != " " and _LOG_PREFIX.sub("", line) == line
    ]
    found = []
    intro = ""
    for start, stop in zip(starts, [*starts[1:], len(lines)], strict=False):
        before = [line for line in lines[max(0, start - 2) : start] if line]
        # A chained traceback is introduced by whatever introduced the first.
        if not (before and before[-1].startswith(("During handling", "The above exception"))):
            intro = before[-1] if before else ""
        block = lines[start + 1 : stop]
        first = next((n for n, line in enumerate(block) if line[:1].strip()), len(block))
        if link := _link_from(block[first:]):
            was_handled = any(line.startswith(_WAS_HANDLED) for line in block)
            found.append((intro, replace(link, relation="handled") if was_handled else link))
    return found


def pytest_exceptions(text: str) -> list[ExceptionInfo]:
    links = []
    _, *parts = re.split(r"((?:^E(?: .*)?\n)+)", text, flags=re.MULTILINE)
    for block, following in zip(parts[::2], parts[1::2], strict=True):
        lines = [line[1:].strip() for line in block.splitlines()]
        if lines[0].startswith("assert "):
            lines[0] = f"AssertionError: {lines[0]}"
        if link := _link_from(lines):
            links.append(replace(link, relation="handled") if _WAS_HANDLED in following else link)
    return links


def links_within(link: ExceptionInfo) -> list[ExceptionInfo]:
    """Exceptions that survive only as text in another's message, as a worker's do."""
    inner = [found for _, found in printed_exceptions(link.message)]
    if not WRAPPERS.isdisjoint(link.classes) and (nested := _NESTED.match(link.message)):
        inner.append(ExceptionInfo(_classes_named(nested[1], ""), nested[2]))
    return [
        replace(each, relation="wrapped") for one in inner for each in (one, *links_within(one))
    ]


def _link_from(lines: list[str]) -> ExceptionInfo | None:
    match = _EXCEPTION_LINE.fullmatch(lines[0]) if lines else None
    if not match:
        return None
    end = next((n for n, line in enumerate(lines) if _END_OF_MESSAGE.match(line)), len(lines))
    message = "\n".join([match[3] or "", *lines[1:end]]).strip()
    return ExceptionInfo(_classes_named(match[2], match[1]), message)


def _classes_named(name: str, module: str) -> tuple[str, ...]:
    builtin = None if module else getattr(builtins, name, None)
    if isinstance(builtin, type) and issubclass(builtin, BaseException):
        return tuple(base.__name__ for base in builtin.__mro__[:-1])
    return (name, *_TORCH_BASES.get(name, ()), "Exception", "BaseException")

"""Gathers an attempt's scattered signs of failure into one place."""

import itertools
import re
from dataclasses import dataclass, replace

from repromatrix.judge.tracebacks import (
    WRAPPERS,
    links_within,
    own_words,
    printed_exceptions,
    pytest_exceptions,
    without_source,
)
from repromatrix.model.observations import Chain, ExceptionInfo
from repromatrix.model.reason import Code, Reason
from repromatrix.model.records import Attempt
from repromatrix.model.text import first_line

# These print a traceback that no hook sees, and leave the exit status at 0.
_UNCAUGHT_INTRO = re.compile(r"Process .+:$|Error in atexit")
# How a line of torch's log begins, from Python or from C++. The group is its level.
LOG_PREFIX = (
    r"(?:\[rank\d+\]: ?)?"
    r"(?:\[(?=[IWE][\d:. ]{1,35}\w+\.\w+:\d+\])|(?=[A-Z]\d{4} ))([DIVWEC])\d{0,4} "
)
# Where a warning was given. The path may hold spaces.
WARNING_PLACE = r".{1,300}?:\d+: "
# Inductor, as it builds for the CPU, and Gloo print the last two bare on some releases.
_LOG_NOISE = re.compile(
    rf"^(?:{LOG_PREFIX}|{WARNING_PLACE}\w*Warning: "
    r"|No (?:CUDA|ROCm) runtime is found, using |\[Gloo\] Rank ).*$",
    re.MULTILINE,
)
_DESTRUCTOR_INTRO = re.compile(r"Exception ignored")
# What unittest, doctest and pytest say.
_TESTS_FAILED = re.compile(
    r"^FAILED \((failures|errors)=|^\*{3}Test Failed\*{3} [1-9]"
    r"|^[= ]*(\d+ \w+, )*[1-9]\d* (failed|errors?)\b.{0,200} in [\d.]+s",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Evidence:
    """An attempt's signs of failure. Its messages and output have no echoed source lines."""

    attempt: Attempt
    failed: bool
    exit_code: int | None
    # The exceptions that made it fail.
    chains: tuple[Chain, ...]
    # Tracebacks that the script printed and survived.
    survived: tuple[Chain, ...]
    # The exceptions of helper processes whose failure the script ignored.
    of_helpers: tuple[Chain, ...]
    # Errors in __del__, which fail nothing.
    noise: tuple[Chain, ...]
    output: str

    @property
    def links(self) -> list[ExceptionInfo]:
        return [link for chain in self.chains for link in chain]

    @property
    def stopped_by(self) -> str | None:
        """The limit that ended it, unless it had already failed in another way."""
        attempt = self.attempt
        has_failed = self.chains or self.exit_code or attempt.probe.dead_workers
        return None if has_failed else attempt.ending.stopped_by

    @property
    def own_output(self) -> str:
        """The output without warnings and torch's log, which may quote harmless errors."""
        return without_log_noise(self.output)

    @property
    def last_line(self) -> str:
        return first_line(self.output.strip().rpartition("\n")[2])


def gather(attempt: Attempt) -> Evidence:
    ending, probe, log = attempt.ending, attempt.probe, attempt.log
    exit_code = ending.exit_code
    requested = probe.requested_exit
    if requested and (ending.stopped_by or (exit_code == 0 and requested % 256 == 0)):
        exit_code = requested

    raised = sorted(probe.raised, key=lambda one: one.where != "main")
    of_children = (one for one in raised if one.where == "child")
    ignored = [one for one in of_children if exit_code == 0 or looks_for_package(one.links)]
    chains = [one.links for one in raised if one.where != "destructor" and one not in ignored]
    printed = [
        (i, (link,)) for i, link in printed_exceptions(log) if not _DESTRUCTOR_INTRO.match(i)
    ]
    chains += [chain for intro, chain in printed if _UNCAUGHT_INTRO.match(intro)]
    survived: list[Chain] = [chain for intro, chain in printed if not _UNCAUGHT_INTRO.match(intro)]

    has_word = any(word in log for word in ("FAILED (", "Test Failed", " failed", " error"))
    tests_failed = has_word and bool(_TESTS_FAILED.search(log))
    failed = exit_code != 0 or tests_failed or bool(chains or probe.dead_workers)
    if tests_failed:
        chains += [*survived, *((link,) for link in pytest_exceptions(log))]
    elif (exit_code or ending.stopped_by) and not chains:
        # As after `except: sys.exit(1)`. Of printed tracebacks, the last is the outermost.
        fatal = [one.links for one in probe.trace.handled if one.how == "fatal"]
        chains = fatal or survived[::-1]
    return Evidence(
        attempt,
        failed,
        exit_code,
        chains=tuple(map(_with_inner_exceptions, chains)),
        survived=tuple(map(_with_inner_exceptions, survived)),
        of_helpers=tuple(_with_inner_exceptions(one.links) for one in ignored),
        noise=tuple(
            _with_inner_exceptions(one.links) for one in raised if one.where == "destructor"
        ),
        output=without_source(log),
    )


def looks_for_package(chain: Chain) -> bool:
    """Whether it is the error of `python -c "import x"`, by which a script looks for a package."""
    return "ImportError" in chain[0].classes and not chain[0].statement


def without_log_noise(output: str) -> str:
    return _LOG_NOISE.sub("", output).strip()


def timed_out(attempt: Attempt) -> bool:
    """Whether it ran out of time with no other failure before that."""
    return attempt.ending.stopped_by == "time" and gather(attempt).stopped_by == "time"


def _with_inner_exceptions(chain: Chain) -> Chain:
    links = [*chain, *(inner for link in chain for inner in links_within(link))]
    return tuple(replace(link, message=own_words(link.message)) for link in links)


def root_cause(chain: Chain) -> ExceptionInfo:
    """The exception inside torch's wrappers, which come and go between releases."""
    for link, following in itertools.pairwise(chain):
        if WRAPPERS.isdisjoint(link.classes) or following.relation != "wrapped":
            return link
    return chain[-1]


def unhandled(chain: Chain) -> Chain:
    """The chain up to the first error that the script had handled, which may be unrelated."""
    # Inside torch's wrappers, one error is often raised while handling the real one.
    is_torchs = not WRAPPERS.isdisjoint(chain[0].classes)
    return tuple(
        itertools.takewhile(
            lambda link: link.relation != "handled" or (is_torchs and not link.statement), chain
        )
    )


def about_error(code: Code, chain: Chain) -> Reason:
    return Reason(code, {"exception": describe_exception(root_cause(chain))})


def describe_exception(link: ExceptionInfo) -> str:
    detail = first_line(link.message) or (link.statement and f"at `{first_line(link.statement)}`")
    return f"{link.classes[0]}: {detail}" if detail else link.classes[0]

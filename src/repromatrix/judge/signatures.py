"""Names a failure so that its repeats, on any release, get the same name."""

import re

from repromatrix.judge.evidence import Chain, Evidence, describe_exception, root_cause
from repromatrix.model.signature import Signature
from repromatrix.model.text import first_line, format_size

VOLATILE = re.compile(r"0x[0-9a-fA-F]+|(?:<\w+>|~)?(?:/[\w.+-]+){2,}|\d+(?:\.\d+)?(?:e[-+]?\d+)?")


def signatures_of(evidence: Evidence) -> list[Signature]:
    """The main failure first. Empty when it did not fail."""
    ending, limits = evidence.attempt.ending, evidence.attempt.limits
    if evidence.chains:
        return [_of_chain(chain) for chain in evidence.chains]
    alone = ", alone" if limits.isolated_retry else ""
    if evidence.stopped_by == "time":
        return [Signature("hang", description=f"timed out after {limits.seconds:g} s{alone}")]
    if evidence.stopped_by == "memory":
        return [Signature("oom", description=f"used over {format_size(limits.memory)}{alone}")]
    if ending.signal:
        return [Signature("signal", ending.signal, description=f"crashed with {ending.signal}")]
    if not evidence.failed:
        return []
    if not evidence.exit_code and (deaths := evidence.attempt.probe.dead_workers):
        return list(map(_of_dead_worker, deaths))
    # An exit code alone is too little to tell two failures apart.
    last_line = first_line(evidence.output.strip().rpartition("\n")[2])
    description = f"exit {evidence.exit_code}" + (last_line and f": {last_line}")
    words = tuple(VOLATILE.split(last_line))
    return [Signature("exit", str(evidence.exit_code), words, description=description)]


def _of_dead_worker(death: str) -> Signature:
    description = f"a worker process ended with {death}"
    if death.startswith("SIG"):
        return Signature("signal", death, description=description)
    return Signature("exit", death.removeprefix("exit "), description=description)


def _of_chain(chain: Chain) -> Signature:
    link = root_cause(chain)
    words = tuple(VOLATILE.split(link.message.partition("\n")[0][:200]))
    statement = "" if any(word.strip() for word in words) else link.statement
    return Signature("exception", link.classes[0], words, statement, describe_exception(link))

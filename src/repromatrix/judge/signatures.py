"""Names a failure so that its repeats, on any release, get the same name."""

from repromatrix.judge.evidence import Evidence, describe_exception, root_cause
from repromatrix.model.observations import Chain
from repromatrix.model.reason import Code, Reason
from repromatrix.model.signature import VOLATILE, Signature
from repromatrix.model.text import format_size


def signatures_of(evidence: Evidence) -> list[Signature]:
    """Returns a signature for each failure of the attempt, with the main one first."""
    ending, limits = evidence.attempt.ending, evidence.attempt.limits
    if evidence.chains:
        return [_of_chain(chain) for chain in evidence.chains]
    isolated = {"isolated_retry": limits.isolated_retry}
    if evidence.stopped_by == "time":
        reason = Reason(Code.TIMEOUT, {"seconds": limits.seconds, **isolated})
        return [Signature("hang", reason=reason)]
    if evidence.stopped_by == "memory":
        reason = Reason(Code.OUT_OF_MEMORY, {"memory": format_size(limits.memory), **isolated})
        return [Signature("oom", reason=reason)]
    if ending.signal:
        reason = Reason(Code.CRASH, {"signal": ending.signal})
        return [Signature("signal", ending.signal, reason=reason)]
    if not evidence.failed:
        return []
    if not evidence.exit_code and (deaths := evidence.attempt.probe.dead_workers):
        return list(map(_of_dead_worker, deaths))
    # An exit code alone is too little to tell two failures apart.
    words = tuple(VOLATILE.split(evidence.last_line))
    reason = Reason(Code.EXIT, {"status": evidence.exit_code, "last_line": evidence.last_line})
    return [Signature("exit", str(evidence.exit_code), words, reason=reason)]


def _of_dead_worker(death: str) -> Signature:
    reason = Reason(Code.WORKER_DIED, {"ending": death})
    if death.startswith("SIG"):
        return Signature("signal", death, reason=reason)
    return Signature("exit", death.removeprefix("exit "), reason=reason)


def _of_chain(chain: Chain) -> Signature:
    link = root_cause(chain)
    words = tuple(VOLATILE.split(link.message.partition("\n")[0][:200]))
    statement = "" if any(word.strip() for word in words) else link.statement
    reason = Reason(Code.EXCEPTION, {"exception": describe_exception(link)})
    return Signature("exception", link.classes[0], words, statement, reason=reason)

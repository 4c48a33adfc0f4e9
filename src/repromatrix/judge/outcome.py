"""The outcome table: what one attempt means. The first row that fits wins.

The judge reads what the attempt did and what the header declares. It never sees the script.
"""

from dataclasses import dataclass

from packaging.specifiers import SpecifierSet

from repromatrix.judge.eager import compare_with_eager
from repromatrix.judge.early_failure import (
    early_failure,
    is_setup_problem,
    lacks_accelerator,
    stopped_by_guard,
)
from repromatrix.judge.evidence import Evidence, about_error, gather
from repromatrix.judge.false_bug import doubt_about_bug
from repromatrix.judge.false_pass import (
    is_refusal,
    must_compile,
    nothing_checked,
    swallowed_errors,
    unfinished,
)
from repromatrix.judge.faults import host_fault
from repromatrix.judge.patterns import MAX_SECONDS, SlowPattern
from repromatrix.judge.signatures import signatures_of
from repromatrix.judge.suite import judge_pytest_run
from repromatrix.judge.symptoms import doubt_about_pass, is_specific, printed_right_output, shown_by
from repromatrix.model.observations import Handled
from repromatrix.model.reason import Code, Reason
from repromatrix.model.records import Attempt
from repromatrix.model.signature import Signature
from repromatrix.model.symptom import DIFFERS_FROM_EAGER, Cost, Crashes, Declared, Symptom
from repromatrix.model.verdict import Outcome

_COMPILER_FAILURES = frozenset({"BackendCompilerFailed", "InternalTorchDynamoError", "Unsupported"})


@dataclass(frozen=True)
class Criterion:
    """How the bug shows: as declared, or as it failed on the reported version."""

    symptoms: tuple[Symptom, ...] = ()
    inferred: Signature | None = None

    @property
    def is_known(self) -> bool:
        return bool(self.symptoms or self.inferred)

    @property
    def cost(self) -> Cost | None:
        """A cost is always a case's only symptom."""
        return self.symptoms[0].cost if self.symptoms else None


@dataclass(frozen=True)
class Judgement:
    outcome: Outcome
    reason: Reason
    # It is set for any failure of the script, whether or not that is the bug.
    signature: Signature | None = None


def judge(attempt: Attempt, declared: Declared, criterion: Criterion) -> Judgement:
    if declared.test:
        return Judgement(*judge_pytest_run(attempt, declared, criterion.inferred))
    try:
        return _judge(gather(attempt), declared, criterion)
    except SlowPattern:
        return Judgement(Outcome.NOT_RUN, Reason(Code.SLOW_PATTERN, {"seconds": MAX_SECONDS}))


def _judge(evidence: Evidence, declared: Declared, criterion: Criterion) -> Judgement:
    if fault := host_fault(evidence, criterion.symptoms):
        return Judgement(Outcome.ERROR, fault)
    setup = early_failure(evidence, declared)
    if setup and setup[0] is Outcome.ERROR:
        return Judgement(*setup)
    python, wanted = evidence.attempt.probe.python, declared.requires_python
    if python and python not in SpecifierSet(wanted, prereleases=True):
        return Judgement(Outcome.UNSUPPORTED, Reason(Code.NEEDS_PYTHON, {"specifier": wanted}))
    if lacking := lacks_accelerator(evidence, declared):
        return Judgement(Outcome.NOT_RUN, lacking)

    guard = stopped_by_guard(evidence, declared)
    compared = compare_with_eager(evidence)
    for symptom in criterion.symptoms:
        if (not setup or is_specific(symptom)) and (shown := shown_by(symptom, evidence, compared)):
            if doubt := doubt_about_bug(symptom, evidence, guard):
                return Judgement(Outcome.NOT_RUN, doubt)
            return Judgement(Outcome.REPRODUCES, shown, next(iter(signatures_of(evidence)), None))
    if guard:
        return Judgement(Outcome.NOT_RUN, guard)
    if setup:
        return Judgement(*setup)
    if any(symptom.means_exit_zero for symptom in criterion.symptoms):
        return _judge_reversed(evidence, declared, criterion)
    if DIFFERS_FROM_EAGER in criterion.symptoms and compared.code is Code.SAME_ERROR_AS_EAGER:
        probe = evidence.attempt.probe
        if probe.traced and not any(is_setup_problem(one.links) for one in probe.trace.handled):
            return Judgement(Outcome.PASSES, compared)
    if evidence.failed:
        return _judge_failure(evidence, criterion)

    doubt = unfinished(evidence, declared, _accepted_errors(evidence, criterion))
    doubt = doubt or (None if criterion.is_known else nothing_checked(evidence, declared))
    doubts = (doubt_about_pass(one, evidence, declared, compared) for one in criterion.symptoms)
    if doubt := doubt or next(filter(None, doubts), None):
        return Judgement(Outcome.NOT_RUN, doubt)
    if must_compile(evidence, declared) and not evidence.attempt.probe.traced:
        return Judgement(Outcome.PASSES, Reason(Code.CLEAN_END_TRACING_UNKNOWN))
    is_compared = DIFFERS_FROM_EAGER in criterion.symptoms
    return Judgement(Outcome.PASSES, compared if is_compared else Reason(Code.CLEAN_END))


def _accepted_errors(evidence: Evidence, criterion: Criterion) -> list[Handled]:
    """The caught errors that are a part of the right behaviour."""
    # A script that goes on from a failure of the compiler has only fallen back to eager.
    caught = [
        one
        for one in swallowed_errors(evidence.attempt.probe)
        if _COMPILER_FAILURES.isdisjoint(one.links[0].classes)
    ]
    if any(printed_right_output(symptom, evidence) for symptom in criterion.symptoms):
        return [one for one in caught if not is_setup_problem(one.links)]
    if criterion.symptoms and all(symptom.find(Crashes) for symptom in criterion.symptoms):
        # A crash on bad input is fixed by turning that input down.
        return [one for one in caught if one.is_at_last_step and is_refusal(one.links)]
    return []


def _judge_reversed(evidence: Evidence, declared: Declared, criterion: Criterion) -> Judgement:
    """A script that exits with 0 when it has the bug passes by choosing to exit with 1.

    One that has no way to choose has the bug of a missing error, and passes by raising one.
    """
    probe = evidence.attempt.probe
    if not evidence.failed:
        return Judgement(Outcome.NOT_RUN, Reason(Code.EXIT_WITHOUT_SYMPTOM))
    # One rank that ended cleanly may be the one that has the bug.
    is_unanimous = probe.failed_children >= declared.ranks
    if (
        evidence.exit_code != 1
        or probe.dead_workers
        or probe.exited_with_message
        or not is_unanimous
    ):
        return _judge_failure(evidence, criterion)
    if evidence.chains:
        has_no_choice = probe.trace.ran_check is None and probe.trace.failed_at_last_step
        if not (has_no_choice and all(map(is_refusal, evidence.chains))):
            return _judge_failure(evidence, criterion)
        return Judgement(Outcome.PASSES, about_error(Code.ERROR_MEANS_NO_BUG, evidence.chains[0]))
    wished_for = [h for h in swallowed_errors(probe) if h.how == "narrow" and is_refusal(h.links)]
    if doubt := unfinished(evidence, declared, wished_for):
        return Judgement(Outcome.NOT_RUN, doubt)
    return Judgement(Outcome.PASSES, Reason(Code.EXIT_MEANS_NO_BUG))


def _judge_failure(evidence: Evidence, criterion: Criterion) -> Judgement:
    signatures = signatures_of(evidence)
    if needs_isolated_retry(evidence.attempt):
        return Judgement(Outcome.FAILS_DIFFERENTLY, signatures[0].reason)
    for signature in signatures:
        if signature == criterion.inferred:
            return Judgement(Outcome.REPRODUCES, signature.reason, signature)
    return Judgement(Outcome.FAILS_DIFFERENTLY, signatures[0].reason, signatures[0])


def needs_isolated_retry(attempt: Attempt) -> bool:
    """Whether it hit a limit that it might have kept within, given the machine to itself."""
    if attempt.limits.isolated_retry or not attempt.ending.stopped_by:
        return False
    return gather(attempt).stopped_by is not None


def lacks_observations(attempt: Attempt, declared: Declared) -> bool:
    """Whether its outcome could depend on something that the probe was not watching then."""
    probe = attempt.probe
    missing = declared.watches.difference(probe.watched)
    if not missing or "values" in missing:
        return bool(missing)
    may_not_have_compiled = attempt.ending.exit_code == 0 and not probe.traced
    # A crash speaks for itself.
    if attempt.ending.exit_code is None or (missing == {"compile"} and not may_not_have_compiled):
        return False
    # So does an uncaught error from inside a library, unless it may be the error that was missing,
    # or a check that the CPU in place of CUDA has failed.
    errors = [chain[0] for chain in gather(attempt).chains if chain[0].package != "__main__"]
    may_be_rewriting = attempt.on_cpu and any("AssertionError" in one.classes for one in errors)
    return not errors or declared.is_reversed or may_be_rewriting

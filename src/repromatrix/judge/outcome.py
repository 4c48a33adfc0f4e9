"""The outcome table: what one attempt means. The first row that fits wins."""

from dataclasses import dataclass

from packaging.specifiers import SpecifierSet

from repromatrix.judge.eager import compare_with_eager
from repromatrix.judge.early_failure import (
    early_failure,
    printed_setup_problem,
    stopped_by_gpu_guard,
    wants_gpu,
)
from repromatrix.judge.evidence import Evidence, gather
from repromatrix.judge.false_pass import false_pass, nothing_checked, skipped_work
from repromatrix.judge.faults import host_fault
from repromatrix.judge.patterns import MAX_SECONDS, SlowPattern
from repromatrix.judge.signatures import signatures_of
from repromatrix.judge.suite import judge_pytest_run
from repromatrix.judge.symptoms import doubt_about_pass, is_specific, refusal_of_input, shown_by
from repromatrix.model.case import DIFFERS_FROM_EAGER, Case, Symptom
from repromatrix.model.reason import Code, Reason
from repromatrix.model.records import Attempt
from repromatrix.model.signature import Signature
from repromatrix.model.text import first_line
from repromatrix.model.verdict import Outcome


@dataclass(frozen=True)
class Criterion:
    """How the bug shows: as declared, or as it failed on the reported version."""

    symptoms: tuple[Symptom, ...] = ()
    inferred: Signature | None = None

    @property
    def is_known(self) -> bool:
        return bool(self.symptoms or self.inferred)


@dataclass(frozen=True)
class Judgement:
    outcome: Outcome
    reason: Reason
    # Set for a failure of the script, whether or not it is the bug.
    signature: Signature | None = None


def judge(attempt: Attempt, case: Case, criterion: Criterion) -> Judgement:
    if case.suite:
        return Judgement(*judge_pytest_run(attempt, case, criterion.inferred))
    try:
        return _judge(attempt, case, criterion)
    except SlowPattern:
        return Judgement(Outcome.NOT_RUN, Reason(Code.SLOW_PATTERN, {"seconds": MAX_SECONDS}))


def _judge(attempt: Attempt, case: Case, criterion: Criterion) -> Judgement:
    evidence = gather(attempt, case.source)
    if fault := host_fault(evidence, criterion.symptoms):
        return Judgement(Outcome.ERROR, fault)
    setup = early_failure(evidence, case)
    if setup and setup[0] is Outcome.ERROR:
        return Judgement(*setup)
    if unmet := _unmet_requirement(attempt, case):
        return Judgement(Outcome.UNSUPPORTED, unmet)
    if stopped_by_gpu_guard(evidence, case):
        return Judgement(Outcome.NOT_RUN, wants_gpu(case))

    for symptom in criterion.symptoms:
        if (not setup or is_specific(symptom)) and (shown := shown_by(symptom, evidence, case)):
            if shown.code is Code.EXIT_MEANS_BUG and (doubt := _never_got_there(evidence, case)):
                return Judgement(Outcome.NOT_RUN, doubt)
            return Judgement(Outcome.REPRODUCES, shown, next(iter(signatures_of(evidence)), None))
    if setup:
        return Judgement(*setup)
    if any(symptom.exit == 0 for symptom in criterion.symptoms):
        return _judge_reversed(evidence, case, criterion)
    if evidence.failed and DIFFERS_FROM_EAGER in criterion.symptoms:
        compared = compare_with_eager(evidence, case)
        if compared.code is Code.SAME_ERROR_AS_EAGER:
            return Judgement(Outcome.PASSES, compared)
    if evidence.failed:
        return _judge_failure(evidence, criterion)
    return _judge_clean_end(evidence, case, criterion)


def _judge_clean_end(evidence: Evidence, case: Case, criterion: Criterion) -> Judgement:
    doubts = (doubt_about_pass(symptom, evidence, case) for symptom in criterion.symptoms)
    unchecked = None if criterion.is_known else nothing_checked(case)
    if doubt := false_pass(evidence, case) or next(filter(None, doubts), unchecked):
        return Judgement(Outcome.NOT_RUN, doubt)
    if case.compiles and not evidence.attempt.probe.traced:
        return Judgement(Outcome.PASSES, Reason(Code.CLEAN_END_TRACING_UNKNOWN))
    is_compared = DIFFERS_FROM_EAGER in criterion.symptoms
    return Judgement(Outcome.PASSES, Reason(Code.SAME_AS_EAGER if is_compared else Code.CLEAN_END))


def _never_got_there(evidence: Evidence, case: Case) -> Reason | None:
    """Why exit 0 does not show the bug, in a script that is written that way round."""
    if line := printed_setup_problem(evidence):
        return Reason(Code.CAUGHT_ERROR, {"line": first_line(line)})
    return skipped_work(evidence, case)


def _judge_reversed(evidence: Evidence, case: Case, criterion: Criterion) -> Judgement:
    """A script that exits with 0 when it has the bug passes by choosing to exit with 1.

    One that has no way to choose has the bug of a missing error, and passes by raising one.
    """
    if not evidence.failed:
        return Judgement(Outcome.NOT_RUN, Reason(Code.EXIT_WITHOUT_SYMPTOM))
    if refusal := refusal_of_input(evidence, case):
        return Judgement(Outcome.PASSES, refusal)
    has_erred = evidence.chains or evidence.attempt.probe.dead_workers
    has_caught = any(phrase in evidence.output for phrase in case.traits.prints_on_giving_up)
    if evidence.exit_code != 1 or has_erred or has_caught:
        return _judge_failure(evidence, criterion)
    if doubt := false_pass(evidence, case):
        return Judgement(Outcome.NOT_RUN, doubt)
    return Judgement(Outcome.PASSES, Reason(Code.EXIT_MEANS_NO_BUG))


def needs_isolated_retry(attempt: Attempt) -> bool:
    """Whether it hit a limit that it might have kept within, given the machine to itself."""
    if attempt.limits.isolated_retry or not attempt.ending.stopped_by:
        return False
    return gather(attempt).stopped_by is not None


def _unmet_requirement(attempt: Attempt, case: Case) -> Reason | None:
    python = attempt.probe.python
    if python and case.requires_python and python not in SpecifierSet(case.requires_python):
        return Reason(Code.NEEDS_PYTHON, {"specifier": case.requires_python})
    return case.unmet_requirement(attempt.trial.cell)


def _judge_failure(evidence: Evidence, criterion: Criterion) -> Judgement:
    signatures = signatures_of(evidence)
    if needs_isolated_retry(evidence.attempt):
        return Judgement(Outcome.FAILS_DIFFERENTLY, signatures[0].reason)
    for signature in signatures:
        if signature == criterion.inferred:
            return Judgement(Outcome.REPRODUCES, signature.reason, signature)
    return Judgement(Outcome.FAILS_DIFFERENTLY, signatures[0].reason, signatures[0])

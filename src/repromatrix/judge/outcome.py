"""The outcome table: what one attempt means. The first row that fits wins."""

from dataclasses import dataclass

from packaging.specifiers import SpecifierSet

from repromatrix.judge.early_failure import early_failure
from repromatrix.judge.evidence import Evidence, gather
from repromatrix.judge.false_pass import false_pass
from repromatrix.judge.faults import host_fault
from repromatrix.judge.patterns import MAX_SECONDS, SlowPattern
from repromatrix.judge.signatures import signatures_of
from repromatrix.judge.symptoms import doubt_about_pass, is_specific, shown_by
from repromatrix.model.case import Case, Symptom
from repromatrix.model.reason import Code, Reason
from repromatrix.model.records import Attempt
from repromatrix.model.signature import Signature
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

    for symptom in criterion.symptoms:
        if (not setup or is_specific(symptom)) and (shown := shown_by(symptom, evidence)):
            return Judgement(Outcome.REPRODUCES, shown, next(iter(signatures_of(evidence)), None))
    if setup:
        return Judgement(*setup)
    if evidence.failed:
        return _judge_failure(evidence, criterion)

    doubts = (doubt_about_pass(symptom, evidence) for symptom in criterion.symptoms)
    if doubt := false_pass(evidence, case) or next(filter(None, doubts), None):
        return Judgement(Outcome.NOT_RUN, doubt)
    if case.compiles and not attempt.probe.traced:
        return Judgement(Outcome.PASSES, Reason(Code.CLEAN_END_TRACING_UNKNOWN))
    return Judgement(Outcome.PASSES, Reason(Code.CLEAN_END))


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

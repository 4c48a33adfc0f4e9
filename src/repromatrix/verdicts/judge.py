"""The outcome table: what one attempt means. The first row that fits wins."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from packaging.specifiers import SpecifierSet

from repromatrix.model.case import Case, Symptom
from repromatrix.model.records import Observation
from repromatrix.model.signature import Signature
from repromatrix.model.verdict import Outcome
from repromatrix.verdicts.evidence import Evidence, gather
from repromatrix.verdicts.faults import host_fault
from repromatrix.verdicts.hollow import hollow_pass
from repromatrix.verdicts.patterns import SlowPattern
from repromatrix.verdicts.signatures import signatures_of
from repromatrix.verdicts.symptoms import doubt_about_pass, is_specific, shown_by
from repromatrix.verdicts.unreached import setup_failure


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
    reason: str
    # Set for a failure of the script, whether or not it is the bug.
    signature: Signature | None = None


Judge = Callable[[Observation, Case, Criterion], Judgement]


@lru_cache(maxsize=100_000)
def judge(observation: Observation, case: Case, criterion: Criterion) -> Judgement:
    try:
        return _judge(observation, case, criterion)
    except SlowPattern as problem:
        return Judgement(Outcome.NOT_RUN, str(problem))


def _judge(observation: Observation, case: Case, criterion: Criterion) -> Judgement:
    evidence = gather(observation, case.source)
    if fault := host_fault(evidence, criterion.symptoms):
        return Judgement(Outcome.ERROR, fault)
    setup = setup_failure(evidence, case)
    if setup and setup[0] is Outcome.ERROR:
        return Judgement(*setup)
    if unmet := _unmet_requirement(observation, case):
        return Judgement(Outcome.UNSUPPORTED, unmet)

    for symptom in criterion.symptoms:
        if (not setup or is_specific(symptom)) and (shown := shown_by(symptom, evidence)):
            return Judgement(Outcome.REPRODUCES, shown, next(iter(signatures_of(evidence)), None))
    if setup:
        return Judgement(*setup)
    if evidence.failed:
        return _judge_failure(evidence, criterion)

    doubts = (doubt_about_pass(symptom, evidence) for symptom in criterion.symptoms)
    if hollow := hollow_pass(evidence, case) or next(filter(None, doubts), None):
        return Judgement(Outcome.NOT_RUN, hollow)
    if case.compiles and not observation.sighting.traced:
        return Judgement(Outcome.PASSES, "ran to a clean end; this torch hides whether it traced")
    return Judgement(Outcome.PASSES, "ran to a clean end")


def needs_patient_retry(observation: Observation) -> bool:
    """Whether it hit a limit that it might have kept within, given the machine to itself."""
    if observation.limits.patient or not observation.ending.stopped_by:
        return False
    return gather(observation).stopped_by is not None


def _unmet_requirement(observation: Observation, case: Case) -> str | None:
    python = observation.sighting.python
    if python and case.requires_python and python not in SpecifierSet(case.requires_python):
        return f"the case needs Python {case.requires_python}"
    return case.unmet_requirement(observation.trial.cell)


def _judge_failure(evidence: Evidence, criterion: Criterion) -> Judgement:
    signatures = signatures_of(evidence)
    if needs_patient_retry(evidence.observation):
        return Judgement(Outcome.FAILS_DIFFERENTLY, signatures[0].description)
    for signature in signatures:
        if signature == criterion.inferred:
            return Judgement(Outcome.REPRODUCES, signature.description, signature)
    return Judgement(Outcome.FAILS_DIFFERENTLY, signatures[0].description, signatures[0])

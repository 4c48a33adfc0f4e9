"""Recognises a symptom that showed, but may have another cause than the bug."""

from repromatrix.judge.early_failure import is_setup_problem
from repromatrix.judge.evidence import Evidence, about_error
from repromatrix.judge.false_pass import skipped_work, swallowed_errors
from repromatrix.judge.symptoms import is_specific
from repromatrix.model.observations import Chain
from repromatrix.model.reason import Code, Reason
from repromatrix.model.symptom import Exits, Prints, Raises, Symptom, Warns


def doubt_about_bug(symptom: Symptom, evidence: Evidence, guard: Reason | None) -> Reason | None:
    # A guard may fail, warn or exit with 0. Anything else had shown before the script came to it.
    is_like_guard = symptom.means_exit_zero or symptom.find(Warns) is not None
    if guard and (evidence.failed or (is_like_guard and not is_specific(symptom))):
        return guard
    if _may_be_the_rewriting(symptom, evidence):
        return Reason(Code.WANTS_MORE_OF_A_GPU)
    if problem := next(filter(is_setup_problem, _taken_for_the_bug(symptom, evidence)), None):
        return about_error(Code.CAUGHT_ERROR, problem)
    return skipped_work(evidence) if symptom.means_exit_zero else None


def _may_be_the_rewriting(symptom: Symptom, evidence: Evidence) -> bool:
    """Whether running on the CPU in place of CUDA could itself have caused the symptom."""
    attempt, trace = evidence.attempt, evidence.attempt.probe.trace
    if not attempt.on_cpu or attempt.ending.exit_code is None:
        return False
    if symptom.means_exit_zero and not trace.ran_check:
        return True
    errors = [chain[0] for chain in evidence.chains]
    # pytest.raises fails with its class `Failed`.
    is_check = any({"AssertionError", "Failed"}.intersection(one.classes) for one in errors) or all(
        one.package == "__main__" and one.statement.startswith("raise") for one in errors
    )
    return trace.told_devices_apart and is_check


def _is_own_assertion(chain: Chain) -> bool:
    return chain[0].package == "__main__" and "AssertionError" in chain[0].classes


def _taken_for_the_bug(symptom: Symptom, evidence: Evidence) -> list[Chain]:
    """The errors to which the script may have answered with this status, text or assertion."""
    probe, prints = evidence.attempt.probe, symptom.find(Prints)
    if symptom.means_exit_zero:
        expected = (one for one in probe.trace.handled if one.how == "expected")
        return [one.links for one in (*swallowed_errors(probe), *expected)]
    caught = [
        one.links
        for one in swallowed_errors(probe)
        if one.how == "fatal" or (one.how == "broad" and "ImportError" not in one.links[0].classes)
    ]
    own_checks = [chain for chain in evidence.chains if _is_own_assertion(chain)]
    if symptom.find(Raises) and own_checks:
        causes = [chain[1:] for chain in own_checks if chain[1:] and chain[1].relation == "wrapped"]
        return [*caught, *causes]
    if not prints and (is_specific(symptom) or not symptom.find(Exits)):
        return []
    if not prints:
        return [*caught, *evidence.of_helpers]
    text = prints.output
    return [one for one in caught if text not in one[0].message and one[0].message not in text]

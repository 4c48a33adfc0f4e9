"""A test suite as a source of cases.

The whole suite is one case, whose attempt is one run of pytest. Each test that a run reports is a
case too, and its part of that run is an attempt of its own.
"""

from dataclasses import dataclass, fields, replace

from repromatrix.model.observations import Raised
from repromatrix.model.records import Attempt, Ending, PytestReport

# No node id has this name, since each starts with a path.
WHOLE_SUITE = "the whole suite"
# Enough of a run's log to say why pytest stopped.
_END_OF_LOG = 4000


@dataclass(frozen=True, kw_only=True)
class _OrderDependentReport(PytestReport):
    """The report of a test whose outcome depends on whether others ran first. It is not stored."""

    failure: Attempt


def attempt_of_test(run: Attempt, report: PytestReport) -> Attempt:
    """What this test alone contributed to a run of pytest."""
    raised = (Raised("main", report.links),) if report.links else ()
    exit_code = int(report.outcome == "failed")
    return replace(
        run,
        id=f"{run.id}/{report.id}",
        trial=replace(run.trial, case=report.id),
        ending=report.ending or Ending(report.seconds, exit_code),
        probe=replace(
            run.probe, raised=raised, requested_exit=None, dead_workers=(), compile_failures=()
        ),
        log=report.text + report.output,
        reports=(report,),
    )


def attempt_without_test(run: Attempt, node_id: str) -> Attempt:
    """A run of pytest as the attempt of a test that it did not get to."""
    trial = replace(run.trial, case=node_id)
    return replace(run, id=f"{run.id}/{node_id}", trial=trial, log=run.log[-_END_OF_LOG:])


def blaming_order(attempt: Attempt, failure: Attempt) -> Attempt:
    """Marks an attempt of a test that has this failure only alone, or only after other tests."""
    values = {field.name: getattr(attempt.reports[0], field.name) for field in fields(PytestReport)}
    report = _OrderDependentReport(**values, failure=failure)
    return replace(attempt, id=f"{attempt.id}/{failure.id}", reports=(report,))


def failure_by_order(attempt: Attempt) -> Attempt | None:
    """The failure with which `blaming_order` marked this attempt."""
    report = own_report(attempt)
    return report.failure if isinstance(report, _OrderDependentReport) else None


def own_report(attempt: Attempt) -> PytestReport | None:
    """None for the whole suite, and for a test that pytest did not get to."""
    return next((one for one in attempt.reports[:1] if one.id == attempt.trial.case), None)


def has_failed(attempt: Attempt) -> bool:
    report = own_report(attempt)
    return report is not None and report.outcome == "failed"


def ran_alone(attempt: Attempt) -> bool:
    report = own_report(attempt)
    return report is None or report.is_alone

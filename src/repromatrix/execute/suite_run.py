"""Runs pytest on a suite or on one test, and starts it again after each crash or hang."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter

from repromatrix.execute.attempt import ScriptRun, ScriptSetup, run_script
from repromatrix.model.case import Case
from repromatrix.model.records import Ending, PytestReport
from repromatrix.model.suite import WHOLE_SUITE
from repromatrix.probe import PYTEST_SCRIPT

_REPORT = TypeAdapter(PytestReport)
_MAX_OUTPUT_OF_A_CRASH = 8000


def run_pytest(setup: ScriptSetup, case: Case) -> ScriptRun:
    """It exits with 0 if pytest got through all the tests, whatever their outcomes."""
    reports: dict[str, PytestReport] = {}
    seconds, seed = 0.0, None
    while True:
        done = [one.id for one in reports.values() if one.ending or not one.is_collector]
        run = run_script(replace(_setup_for(setup, case, done), seed=seed), _source())
        seconds, seed = seconds + run.ending.seconds, run.hash_seed
        found, is_finished = _read_events(run)
        new = {one.id: one for one in found if one.ending or one.id not in reports}
        reports |= new
        is_finished = is_finished or (case.id in new and not new[case.id].is_collector)
        has_moved_on = any(
            one.id not in done and (one.ending or not one.is_collector) for one in new.values()
        )
        if is_finished or run.fault or not has_moved_on:
            ending = Ending(seconds, exit_code=0) if is_finished else run.ending
            return replace(run, ending=ending, reports=_wanted(case, reports))


def _source() -> str:
    return PYTEST_SCRIPT.read_text(encoding="utf-8")


def _setup_for(setup: ScriptSetup, case: Case, done: list[str]) -> ScriptSetup:
    assert case.suite
    settings = {
        "only": "" if case.id == WHOLE_SUITE else case.id,
        "globs": case.suite.globs,
        "done": done,
        "seconds": setup.limits.seconds,
        "executables": case.suite.executables,
    }
    return replace(
        setup,
        arguments=[*case.suite.paths, *case.arguments],
        variables=(("PYTEST_ADDOPTS", ""), *case.variables),
        files=[*case.files, ("../pytest.json", json.dumps(settings).encode())],
        events_file="events",
        time_limit_file="time-limit",
    )


def _wanted(case: Case, reports: dict[str, PytestReport]) -> tuple[PytestReport, ...]:
    """For one test, its own report, or else those that say why it has none."""
    if case.id == WHOLE_SUITE:
        return tuple(reports.values())
    if case.id in reports:
        return (replace(reports[case.id], is_alone=True),)
    return tuple(one for one in reports.values() if one.outcome != "passed")


def _read_events(run: ScriptRun) -> tuple[list[PytestReport], bool]:
    """The reports, with one for the test that the process ended in, and whether it finished."""
    reports, started, is_finished = [], None, False
    for line in run.events.splitlines():
        try:
            event = json.loads(line)
            is_finished = is_finished or event["event"] == "finished"
            started = event if event["event"] == "start" else None
            if event["event"] == "end":
                reports.append(_report(event, run.scrub))
        except (ValueError, LookupError, TypeError):
            # The process was killed while writing it.
            continue
    if started:
        seconds = max(0.0, run.ending.seconds - sum(one.seconds for one in reports))
        ending = replace(run.ending, seconds=round(seconds, 3))
        text, is_collector = run.log[-_MAX_OUTPUT_OF_A_CRASH:], "is_collector" in started
        reports.append(
            PytestReport(started["id"], "failed", is_collector, text=text, ending=ending)
        )
    return reports, is_finished


def _report(event: dict[str, Any], scrub: Callable[[str], str]) -> PytestReport:
    for link in event.get("links", ()):
        link["message"] = scrub(link["message"])
    if "text" in event:
        event["text"] = scrub(event["text"])
    return _REPORT.validate_python(event)

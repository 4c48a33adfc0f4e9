"""Runs pytest on a suite or on one test, and starts it again after each crash or hang."""

import json
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter

from repromatrix.execute.attempt import ScriptRun, ScriptSetup, run_script
from repromatrix.judge.suite import is_counted
from repromatrix.model.case import Case
from repromatrix.model.records import Ending, PytestReport
from repromatrix.model.suite import WHOLE_SUITE
from repromatrix.privacy import anonymous, secret_values
from repromatrix.probe import PYTEST_SCRIPT

_REPORT = TypeAdapter(PytestReport)
_MAX_OUTPUT_OF_A_CRASH = 8000
# A fixture that ends this many processes in a row is given up, with the tests that need it.
_TRIES_OF_A_FIXTURE = 3
# pytest's exit statuses.
_TESTS_FAILED, _NO_TESTS = 1, 5


def run_pytest(setup: ScriptSetup, case: Case) -> ScriptRun:
    """It exits with 0 if pytest got through all the tests, and only they have failed."""
    reports: dict[str, PytestReport] = {}
    fatal_fixtures: list[object] = []
    seconds, seed = 0.0, None
    while True:
        done = _done(reports.values())
        broken = [one for one in fatal_fixtures if fatal_fixtures.count(one) >= _TRIES_OF_A_FIXTURE]
        run = run_script(replace(_setup_for(setup, case, done, broken), seed=seed), _source())
        seconds, seed = seconds + run.ending.seconds, run.hash_seed
        events = _read_events(run)
        reports |= {o.id: o for o in _reports(events, run) if o.ending or o.id not in reports}
        fatal_fixtures = _fatal_fixtures(fatal_fixtures, events)
        is_finished = case.id in reports and not reports[case.id].is_collector
        is_finished = is_finished or any(event["event"] == "finished" for event in events)
        if is_finished or run.fault or _done(reports.values()) == done:
            has_failures = any(one.outcome == "failed" for one in reports.values())
            expected = (0, _NO_TESTS, _TESTS_FAILED) if has_failures else (0, _NO_TESTS)
            is_clean = is_finished and run.ending.exit_code in expected
            ending = Ending(seconds, exit_code=0) if is_clean else run.ending
            return replace(run, ending=ending, reports=_wanted(case, reports))


def _done(reports: Iterable[PytestReport]) -> list[str]:
    """What the next process leaves out. It must collect the files again that have tests."""
    return [one.id for one in reports if is_counted(one)]


def _source() -> str:
    return PYTEST_SCRIPT.read_text(encoding="utf-8")


def _setup_for(
    setup: ScriptSetup, case: Case, done: list[str], broken: list[object]
) -> ScriptSetup:
    assert case.suite
    secrets = secret_values(dict(case.variables))
    settings = {
        "only": "" if case.id == WHOLE_SUITE else case.id,
        "globs": case.suite.globs,
        "done": done,
        "broken_fixtures": broken,
        # Ids are masked there, since it must know the tests by their stored ids.
        "private": [name for name, value in case.variables if anonymous(value, secrets) != value],
        "home": os.path.expanduser("~").rstrip("/"),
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


def _read_events(run: ScriptRun) -> list[dict[str, Any]]:
    events = []
    for line in run.events.splitlines():
        # The process may have been killed while writing it.
        with suppress(ValueError):
            events.append(json.loads(line))
    return events


def _reports(events: list[dict[str, Any]], run: ScriptRun) -> list[PytestReport]:
    """With one for the test that the process ended in."""
    reports, started = [], None
    for event in events:
        if event["event"] == "start":
            started = event
        elif event["event"] == "end":
            reports.append(_report(event, run.scrub))
            started = None
    if started:
        seconds = max(0.0, run.ending.seconds - sum(one.seconds for one in reports))
        ending = replace(run.ending, seconds=round(seconds, 3))
        output, is_collector = run.log[-_MAX_OUTPUT_OF_A_CRASH:], "is_collector" in started
        reports.append(
            PytestReport(started["id"], "failed", is_collector, output=output, ending=ending)
        )
    return reports


def _report(event: dict[str, Any], scrub: Callable[[str], str]) -> PytestReport:
    for link in event.get("links", ()):
        link["message"] = scrub(link["message"])
    texts = {key: scrub(event[key]) for key in ("text", "output") if key in event}
    return _REPORT.validate_python(event | texts)


def _fatal_fixtures(earlier: list[object], events: list[dict[str, Any]]) -> list[object]:
    """Each fixture once for each process that has ended in it since it was last set up."""
    fatal = list(earlier)
    for event in events:
        if event["event"] == "fixture-start":
            fatal.append(event["fixture"])
        elif event["event"] == "fixture-end":
            fatal = [one for one in fatal if one != event["fixture"]]
    return fatal

"""Runs pytest on a suite or on one test, and starts it again after each crash or hang."""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter

from repromatrix.environments.own import unpacked
from repromatrix.execute.attempt import ScriptRun, ScriptSetup, run_script
from repromatrix.judge.suite import NO_TESTS_COLLECTED, is_counted
from repromatrix.model.case import Case
from repromatrix.model.records import Ending, PytestReport
from repromatrix.model.suite import WHOLE_SUITE
from repromatrix.privacy import anonymous, masked
from repromatrix.privacy.secrets import secrets_in
from repromatrix.probe import PYTEST_SCRIPT

_REPORT = TypeAdapter(PytestReport)
_MAX_OUTPUT_OF_A_CRASH = 8000
# pytest's exit status if a test failed.
_TESTS_FAILED = 1
_Event = dict[str, Any]


def run_pytest(setup: ScriptSetup, case: Case) -> ScriptRun:
    """The run has exit status 0 if pytest got through all the tests and only tests failed."""
    reports: dict[str, PytestReport] = {}
    fatal_fixtures: list[_Event] = []
    script, seconds, seed = PYTEST_SCRIPT.read_text(encoding="utf-8"), 0.0, None
    while True:
        done = _done(reports.values())
        run = run_script(replace(_setup_for(setup, case, done, fatal_fixtures), seed=seed), script)
        seconds, seed = seconds + run.ending.seconds, run.hash_seed
        events = _read_events(run)
        reports |= {o.id: o for o in _reports(events, run) if o.ending or o.id not in reports}
        fatal_fixtures = _fatal_fixtures(fatal_fixtures, events)
        is_finished = case.id in reports and not reports[case.id].is_collector
        is_finished = is_finished or any(event["event"] == "finished" for event in events)
        if is_finished or run.fault or _done(reports.values()) == done:
            has_failures = any(one.outcome == "failed" for one in reports.values())
            # A restart may find no test left.
            expected = (0, NO_TESTS_COLLECTED, _TESTS_FAILED) if has_failures else (0,)
            is_clean = is_finished and run.ending.exit_code in expected
            ending = Ending(seconds, exit_code=0) if is_clean else run.ending
            return replace(run, ending=ending, reports=_wanted(case, reports))


def _done(reports: Iterable[PytestReport]) -> list[str]:
    """Lists what the next process leaves out. It must collect the files with tests again."""
    return [one.id for one in reports if is_counted(one)]


def as_editable(
    checkout: dict[str, bytes], wheel: dict[str, bytes]
) -> tuple[dict[str, bytes], list[str]]:
    """Returns the checkout with the files that its build made, and the folders to import from.

    Coverage and doctests look at the source tree, so the tests must import it, as they do after
    `pip install -e`. A package's folder is the one that holds the most of its files unchanged.
    """
    paths_by_content = defaultdict(list)
    for path, data in checkout.items():
        paths_by_content[data].append(path)
    matches: dict[str, Counter[str]] = defaultdict(Counter)
    for name, data in wheel.items():
        for path in sorted(paths_by_content[data], key=len):
            if name.endswith(".py") and f"/{path}".endswith(f"/{name}"):
                matches[name.partition("/")[0]][path.removesuffix(name)] += 1
    folders = {package: counts.most_common(1)[0][0] for package, counts in matches.items()}
    built = {
        folders[package] + name: data
        for name, data in wheel.items()
        if (package := name.partition("/")[0]) in folders
    }
    return checkout | built, sorted(set(folders.values()) - {""})


def _setup_for(
    setup: ScriptSetup, case: Case, done: list[str], fatal_fixtures: list[_Event]
) -> ScriptSetup:
    assert case.suite
    files, source_folders = as_editable(dict(case.files), unpacked(case.dependencies))
    private = {value: name for name, value in case.variables if anonymous(value) != value}
    settings = {
        "only": "" if case.id == WHOLE_SUITE else case.id,
        "globs": case.suite.globs,
        "done": done,
        "fatal_fixtures": fatal_fixtures,
        "folder": case.suite.folder,
        "source_folders": source_folders,
        # Ids are masked there, since it must know the tests by their stored ids.
        "private": secrets_in((), case.arguments, case.files) | private,
        "home": os.path.expanduser("~").rstrip("/"),
        "seconds": setup.limits.seconds,
        "executables": case.suite.executables,
    }
    files = {f"{case.suite.folder}/{name}": data for name, data in files.items()}
    files["../pytest.json"] = json.dumps(settings).encode()
    return replace(
        setup,
        arguments=[*case.suite.paths, *case.arguments],
        variables=(("PYTEST_ADDOPTS", ""), *case.variables),
        files=list(files.items()),
        events_file="events",
        time_limit_file="time-limit",
    )


def _wanted(case: Case, reports: dict[str, PytestReport]) -> tuple[PytestReport, ...]:
    """Returns all of a suite's reports. One test gets its own, or those that say why not."""
    if case.id == WHOLE_SUITE:
        return tuple(reports.values())
    if case.id in reports:
        return (replace(reports[case.id], is_alone=True),)
    return tuple(one for one in reports.values() if one.outcome != "passed")


def _read_events(run: ScriptRun) -> list[_Event]:
    events = []
    for line in run.events.splitlines():
        # The process may have been killed while writing it.
        with suppress(ValueError):
            events.append(json.loads(line))
    return events


def _reports(events: list[_Event], run: ScriptRun) -> list[PytestReport]:
    """The test that the process ended in, if any, is reported as failed."""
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


def _report(event: _Event, scrub: Callable[[str], str]) -> PytestReport:
    return replace(masked(_REPORT.validate_python(event), scrub), id=event["id"])


def _fatal_fixtures(earlier: list[_Event], events: list[_Event]) -> list[_Event]:
    """Lists each fixture's unfinished set-ups since its last successful one."""
    fatal = list(earlier)
    for event in events:
        if event["event"] == "fixture-start":
            fatal.append(event)
        elif event["event"] == "fixture-end":
            fatal = [one for one in fatal if one["fixture"] != event["fixture"]]
    return fatal

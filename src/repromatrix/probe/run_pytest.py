"""Runs pytest as `python -m pytest` would, and records each test as it starts and ends.

The runner puts the settings beside the working folder. If this process dies, the events show which
test it was in, and the next process leaves out those that are done. It supports pytest from 6.2 on.
"""

from __future__ import annotations

import json
import linecache
import os
import re
import sys
from doctest import UnexpectedException
from fnmatch import fnmatch
from importlib import import_module
from os import pwrite, write
from pathlib import Path
from traceback import format_exception, walk_tb
from typing import Any, Generator

import pytest

SCRATCH = Path(__file__).absolute().parent.parent
SETTINGS = json.loads((SCRATCH / "pytest.json").read_bytes())
# This script lies outside it, so that neither pytest nor coverage takes it for the project's.
PROJECT = (Path(__file__).parent / SETTINGS["folder"]).resolve()
# Imports and collection get at least this long, however low the limit for a test is.
COLLECTION_SECONDS = 300
TEXT_HALF = 4000
# The id under which pytest's loading of the first conftest files is reported.
CONFTESTS = "conftest.py"
# Well within what a backend brings back. The next process goes on from there.
MAX_EVENT_BYTES = 8 * 2**20
# A fixture that ends this many processes in a row is given up, with the tests that need it.
TRIES_OF_A_FIXTURE = 3
DONE = set(SETTINGS["done"])
# pytest 6 did not yet export it.
CollectReport = getattr(pytest, "CollectReport", None) or (
    import_module("_pytest.reports").CollectReport
)


def masks() -> dict[str, str]:
    """What a parameter may hold that is private, or is different in every process."""
    found = {str(SCRATCH): "<attempt>", sys.prefix: "<env>"}
    for value, name in SETTINGS["private"].items():
        # pytest escapes an id, unless it is told not to.
        found[value] = found[value.encode("unicode_escape").decode()] = f"<{name}>"
    return dict(sorted(found.items(), key=lambda mask: -len(mask[0])))


MASKS = masks()
HOME = re.compile(rf"(?<![\w/.>]){re.escape(SETTINGS['home'])}(?!\w)")


def stable_id(node: Any) -> str:
    name, bracket, parameters = str(node.nodeid).partition("[")
    for text, mask in MASKS.items():
        parameters = parameters.replace(text, mask)
    return name + bracket + (HOME.sub("~", parameters) if SETTINGS["home"] else parameters)


def path_of(node: Any) -> object:
    """pytest 6 has only `fspath`, which later versions deprecate."""
    return getattr(node, "path", None) or node.fspath


def shortened(text: str) -> str:
    if len(text) <= 2 * TEXT_HALF:
        return text
    return f"{text[:TEXT_HALF]}\n[...]\n{text[-TEXT_HALF:]}"


def describe(error: BaseException, path: object) -> dict[str, Any]:
    """The exception and its causes, and the lines of the project that led to it."""
    if type(error).__name__ in ("CollectError", "ConftestImportFailure"):
        error = error.__cause__ or error.__context__ or error
    if isinstance(error, UnexpectedException):
        error = error.exc_info[1]
    files = [(Path(frame.f_code.co_filename), line) for frame, line in walk_tb(error.__traceback__)]
    resolved = [(file.resolve(), line) for file, line in files if file.is_absolute()]
    in_project = [(file, line) for file, line in resolved if PROJECT in file.parents]
    in_test = [(file, line) for file, line in in_project if file == Path(str(path)).resolve()]
    statement = linecache.getline(str(path), in_test[-1][1] or 0).strip()[:300] if in_test else ""
    # The frames between these two come and go with torch's graph breaks.
    places = [*in_test[:1], *in_project[-1:]]
    return {
        "places": [f"{file.relative_to(PROJECT)}:{line}" for file, line in places],
        "links": [
            {**link, "message": shortened(link["message"]), "statement": statement}
            for link in __import__("sitecustomize").describe_chain(error)
        ],
    }


def account_of(report: Any, error: dict[str, Any]) -> dict[str, Any]:
    if report.failed:
        sections = "".join(f"\n--- {title} ---\n{text}" for title, text in report.sections)
        text = shortened(report.longreprtext)
        return {"outcome": "failed", "text": text, "output": shortened(sections), **error}
    if report.skipped and hasattr(report, "wasxfail"):
        return {"outcome": "xfailed", "text": shortened(report.wasxfail)}
    if report.skipped:
        reason = report.longrepr[-1] if isinstance(report.longrepr, tuple) else report.longrepr
        return {"outcome": "skipped", "text": shortened(str(reason).replace("Skipped: ", "", 1))}
    return {"outcome": "passed"}


class Selector:
    """Chooses the tests, and keeps them in this one process until all have run."""

    @pytest.hookimpl(hookwrapper=True)
    def pytest_cmdline_main(self, config: Any) -> Generator[None, Any, None]:
        config.option.maxfail = 0
        config.option.continue_on_collection_errors = True
        if hasattr(config.option, "numprocesses"):
            config.option.numprocesses = 0
        yield

    def pytest_sessionstart(self, session: Any) -> None:
        config = session.config
        file = config.rootpath / SETTINGS["only"].partition("::")[0]
        if SETTINGS["only"] != CONFTESTS and file.is_file():
            config.args = [str(file)]
        # pytest runs nothing if an argument lies under what could not be collected.
        done = tuple(f"{config.rootpath / name}{end}" for name in DONE for end in ("::", "/"))
        config.args = [one for one in config.args if not os.path.abspath(one).startswith(done)]

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> Any:
        is_done = stable_id(collector) in DONE
        return CollectReport(collector.nodeid, "passed", None, []) if is_done else None

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        items[:] = [item for item in items if self.is_wanted(stable_id(item))]

    def is_wanted(self, name: str) -> bool:
        if SETTINGS["only"]:
            return name == SETTINGS["only"] and name not in DONE
        globs = SETTINGS["globs"] or ["*"]
        return name not in DONE and any(name == glob or fnmatch(name, glob) for glob in globs)


class Recorder:
    """Writes the events that the runner reads, and renews the time limit for each test."""

    def __init__(self) -> None:
        self.seconds: float = SETTINGS["seconds"]
        self.events = os.open(SCRATCH / "events", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self.time_limit = os.open(SCRATCH / "time-limit", os.O_WRONLY | os.O_CREAT)
        self.written = 0
        self.reports: list[Any] = []
        self.allow(max(self.seconds, COLLECTION_SECONDS))

    def allow(self, seconds: float) -> None:
        """The supervisor stops this process if the file is not written again within that time."""
        pwrite(self.time_limit, f"{seconds:<20}".encode(), 0)

    def record(self, event: str, **data: object) -> None:
        self.written += write(self.events, json.dumps({"event": event, **data}).encode() + b"\n")

    @pytest.hookimpl(hookwrapper=True)
    def pytest_load_initial_conftests(self) -> Generator[None, Any, None]:
        """Records the loading of the first conftest files, which often fails on another torch."""
        self.record("start", id=CONFTESTS, is_collector=True)
        account: dict[str, Any] = {"outcome": "passed"}
        raised = (yield).excinfo
        if raised:
            text = shortened("".join(format_exception(*raised)))
            error = describe(raised[1], getattr(raised[1], "path", None))
            account = {"outcome": "failed", "text": text, **error}
        self.record("end", id=CONFTESTS, is_collector=True, **account)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Generator[None, Any, None]:
        name = stable_id(collector)
        if not name or name in DONE:
            yield
            return
        self.allow(max(self.seconds, COLLECTION_SECONDS))
        self.record("start", id=name, is_collector=True)
        self.record("end", id=name, is_collector=True, **account_of((yield).get_result(), {}))

    def pytest_exception_interact(self, node: Any, call: Any, report: Any) -> None:
        """Only this hook gets the exception of a file that could not be collected."""
        if report.when == "collect" and node.nodeid:
            account = account_of(report, describe(call.excinfo.value, path_of(node)))
            self.record("end", id=stable_id(node), is_collector=True, **account)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Generator[None, Any, None]:
        if self.written > MAX_EVENT_BYTES:
            pytest.exit("The next process runs the remaining tests.")
        self.reports = []
        self.allow(self.seconds)
        self.record("start", id=stable_id(item))
        # A test that ends the session, as with pytest.exit, has no end of its own.
        if (yield).excinfo:
            return
        failed = [report for report in self.reports if report.failed]
        # A subtest has a context. If one is skipped, the rest of its test has still run.
        own = [report for report in self.reports if not hasattr(report, "context")]
        skipped = [report for report in own if report.skipped]
        account: dict[str, Any] = {"outcome": "skipped", "text": "it was never called"}
        for report in [*failed, *skipped, *(one for one in own if one.when == "call")][:1]:
            account = account_of(report, getattr(report, "repromatrix_error", {}))
        seconds = round(sum(report.duration for report in own), 3)
        self.record("end", id=stable_id(item), seconds=seconds, **account)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if call.excinfo and not report.skipped:
            report.repromatrix_error = describe(call.excinfo.value, path_of(item))

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.outcome != "rerun":
            self.reports.append(report)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtestloop(self) -> Generator[None, Any, None]:
        if not (yield).excinfo:
            self.record("finished")
        self.allow(max(self.seconds, COLLECTION_SECONDS))


class FixtureGuard:
    """Records which fixture a process ends in, and skips the tests of one that keeps doing so."""

    def __init__(self, recorder: Recorder) -> None:
        self.record = recorder.record
        # The current test's file, and the index of each of its parameters' values.
        self.test: dict[str, Any] = {}

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: Any) -> None:
        indices = item.callspec.indices if hasattr(item, "callspec") else {}
        self.test = {"file": item.nodeid.partition("::")[0], "indices": indices}
        for name in getattr(item, "fixturenames", ()):
            crashed = [one for one in SETTINGS["fatal_fixtures"] if one["fixture"] == name]
            if len(crashed) >= TRIES_OF_A_FIXTURE and self.is_like(crashed):
                pytest.skip(f"its fixture {name} crashes or hangs in the tests before it")

    def is_like(self, tests: list[dict[str, Any]]) -> bool:
        """Whether the current test has the path and the parameters that these have in common."""
        path = os.path.commonpath([one["file"] for one in tests])
        indices = set.intersection(*(set(one["indices"].items()) for one in tests))
        return bool(self.test["file"].startswith(path) and indices <= self.test["indices"].items())

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, request: Any) -> Generator[None, Any, None]:
        self.record("fixture-start", fixture=request.fixturename, **self.test)
        yield
        self.record("fixture-end", fixture=request.fixturename)


def main() -> int:
    os.chdir(PROJECT)
    for name in SETTINGS["executables"]:
        os.chmod(name, 0o755)
    sources = [str(PROJECT / folder) for folder in SETTINGS["source_folders"]]
    sys.path[:1] = [str(PROJECT), *sources]
    os.environ["PYTHONPATH"] = os.pathsep.join([*sources, os.environ["PYTHONPATH"]])
    recorder = Recorder()
    # The guard is for restarts only, so that a healthy suite does not pay for it.
    plugins = [Selector(), recorder, *([FixtureGuard(recorder)] if DONE else [])]
    return int(pytest.main(sys.argv[1:], plugins=plugins))


if __name__ == "__main__":
    sys.exit(main())

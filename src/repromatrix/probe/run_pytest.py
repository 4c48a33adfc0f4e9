"""Runs pytest as `python -m pytest` would, and writes down each test as it starts and ends.

The runner puts the settings beside the working folder. If this process dies, the events tell which
test it was in, and the next process is told to leave out those that are done.
"""

from __future__ import annotations

import json
import linecache
import os
import re
import sys
from fnmatch import fnmatch
from os import pwrite, write
from pathlib import Path
from traceback import format_exception, walk_tb
from typing import Any, Generator

import pytest

SCRIPT = Path(__file__).absolute()
SCRATCH = SCRIPT.parent.parent
SETTINGS = json.loads((SCRATCH / "pytest.json").read_bytes())
# Imports and collection get at least this long, however low the limit for a test is.
COLLECTION_SECONDS = 300
TEXT_HALF = 4000
# The id under which pytest's loading of the first conftest files is reported.
CONFTESTS = "conftest.py"
# Well within what a backend brings back. The next process goes on from there.
MAX_EVENT_BYTES = 8 * 2**20


def masks() -> dict[str, str]:
    """What a parameter may hold that is private, or is different in every process."""
    found = {str(SCRATCH): "<attempt>", sys.prefix: "<env>"}
    for name in SETTINGS["private"]:
        value = os.environ[name]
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


def shortened(text: str) -> str:
    if len(text) <= 2 * TEXT_HALF:
        return text
    return f"{text[:TEXT_HALF]}\n[...]\n{text[-TEXT_HALF:]}"


def describe(error: BaseException, path: object) -> dict[str, Any]:
    """The exception and its causes, and the lines of the project that led to it."""
    if type(error).__name__ in ("CollectError", "ConftestImportFailure"):
        error = error.__cause__ or error
    project, stack = SCRIPT.parent.resolve(), walk_tb(error.__traceback__)
    files = [(Path(frame.f_code.co_filename), line) for frame, line in stack]
    resolved = [(file.resolve(), line) for file, line in files if file.is_absolute()]
    in_project = [(file, line) for file, line in resolved if project in file.parents]
    in_test = [(file, line) for file, line in in_project if file == Path(str(path)).resolve()]
    statement = linecache.getline(str(path), in_test[-1][1] or 0).strip()[:300] if in_test else ""
    # The frames between these two come and go with torch's graph breaks.
    places = [*in_test[:1], *in_project[-1:]]
    return {
        "places": [f"{file.relative_to(project)}:{line}" for file, line in places],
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

    def __init__(self, settings: dict[str, Any]) -> None:
        self.only: str = settings["only"]
        self.globs: list[str] = settings["globs"]
        self.done = set(settings["done"])

    @pytest.hookimpl(hookwrapper=True)
    def pytest_cmdline_main(self, config: Any) -> Generator[None, Any, None]:
        config.option.maxfail = 0
        config.option.continue_on_collection_errors = True
        if hasattr(config.option, "numprocesses"):
            config.option.numprocesses = 0
        yield

    def pytest_sessionstart(self, session: Any) -> None:
        config = session.config
        file = config.rootpath / self.only.partition("::")[0]
        if self.only != CONFTESTS and file.is_file():
            config.args = [str(file)]
        # pytest runs nothing if an argument lies under what could not be collected.
        done = tuple(f"{config.rootpath / name}{end}" for name in self.done for end in ("::", "/"))
        config.args = [one for one in config.args if not os.path.abspath(one).startswith(done)]

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> Any:
        if stable_id(collector) in self.done or collector.path == SCRIPT:
            return pytest.CollectReport(collector.nodeid, "passed", None, [])
        return None

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        items[:] = [item for item in items if self.is_wanted(stable_id(item))]

    def is_wanted(self, name: str) -> bool:
        if self.only:
            return name == self.only and name not in self.done
        matches = (name == glob or fnmatch(name, glob) for glob in self.globs)
        return name not in self.done and (not self.globs or any(matches))


class Recorder:
    def __init__(self, settings: dict[str, Any]) -> None:
        self.seconds: float = settings["seconds"]
        self.done = set(settings["done"])
        self.events = os.open(SCRATCH / "events", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self.time_limit = os.open(SCRATCH / "time-limit", os.O_WRONLY | os.O_CREAT)
        self.written = 0
        self.reports: list[Any] = []
        self.allow(max(self.seconds, COLLECTION_SECONDS))

    def allow(self, seconds: float) -> None:
        """The supervisor stops this process if the file is not written again within that time."""
        pwrite(self.time_limit, f"{seconds:<20}".encode(), 0)

    def tell(self, event: str, **data: object) -> None:
        self.written += write(self.events, json.dumps({"event": event, **data}).encode() + b"\n")

    @pytest.hookimpl(hookwrapper=True)
    def pytest_load_initial_conftests(self) -> Generator[None, Any, None]:
        """These often import the library, and so are where a torch breaks it."""
        self.tell("start", id=CONFTESTS, is_collector=True)
        account: dict[str, Any] = {"outcome": "passed"}
        raised = (yield).excinfo
        if raised:
            text = shortened("".join(format_exception(*raised)))
            error = describe(raised[1], getattr(raised[1], "path", None))
            account = {"outcome": "failed", "text": text, **error}
        self.tell("end", id=CONFTESTS, is_collector=True, **account)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Generator[None, Any, None]:
        name = stable_id(collector)
        if not name or name in self.done:
            yield
            return
        self.allow(max(self.seconds, COLLECTION_SECONDS))
        self.tell("start", id=name, is_collector=True)
        report = (yield).get_result()
        raised = getattr(getattr(report, "call", None), "excinfo", None)
        error = describe(raised.value, collector.path) if raised else {}
        self.tell("end", id=name, is_collector=True, **account_of(report, error))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Generator[None, Any, None]:
        self.reports = []
        self.allow(self.seconds)
        self.tell("start", id=stable_id(item))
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
        self.tell("end", id=stable_id(item), seconds=seconds, **account)
        if self.written > MAX_EVENT_BYTES:
            item.session.shouldstop = "enough for one process"

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if call.excinfo and not report.skipped:
            report.repromatrix_error = describe(call.excinfo.value, item.path)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.outcome != "rerun":
            self.reports.append(report)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtestloop(self) -> Generator[None, Any, None]:
        if not (yield).excinfo:
            self.tell("finished")
        self.allow(max(self.seconds, COLLECTION_SECONDS))


class FixtureGuard:
    """Tells which fixture a process ends in, and skips the tests of those that were given up."""

    def __init__(self, settings: dict[str, Any], recorder: Recorder) -> None:
        self.broken: list[dict[str, Any]] = settings["broken_fixtures"]
        self.tell = recorder.tell
        # For the current test, the index of each parameter's value.
        self.indices: dict[str, int] = {}

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: Any) -> None:
        self.indices = item.callspec.indices if hasattr(item, "callspec") else {}
        for one in self.broken:
            is_used = one["name"] in getattr(item, "fixturenames", ())
            is_alike = one["indices"].items() <= self.indices.items()
            if is_used and is_alike and item.nodeid.startswith(one["visible_in"]):
                pytest.skip(f"its fixture {one['name']} crashes or hangs in the tests before it")

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        names = (fixturedef.argname, *fixturedef.argnames)
        fixture = {
            "name": fixturedef.argname,
            "visible_in": fixturedef.baseid,
            "indices": {name: self.indices[name] for name in names if name in self.indices},
        }
        self.tell("fixture-start", fixture=fixture)
        yield
        self.tell("fixture-end", fixture=fixture)


def main() -> int:
    for name in SETTINGS["executables"]:
        os.chmod(name, 0o755)
    recorder = Recorder(SETTINGS)
    plugins = [Selector(SETTINGS), recorder]
    # Only after a restart, so that a healthy suite does not pay for it.
    if SETTINGS["done"]:
        plugins.append(FixtureGuard(SETTINGS, recorder))
    return int(pytest.main(sys.argv[1:], plugins=plugins))


if __name__ == "__main__":
    sys.exit(main())

"""Runs pytest as `python -m pytest` would, and writes down each test as it starts and ends.

The runner puts the settings beside the working folder. If this process dies, the events tell which
test it was in, and the next process is told to leave out those that are done.
"""

from __future__ import annotations

import json
import linecache
import os
import sys
from fnmatch import fnmatch
from os import pwrite, write
from pathlib import Path
from traceback import format_exception
from typing import Any, Generator

import pytest

SCRIPT = Path(__file__).absolute()
SCRATCH = SCRIPT.parent.parent
# Imports and collection get at least this long, however low the limit for a test is.
COLLECTION_SECONDS = 300
TEXT_HALF = 4000
# The id under which pytest's loading of the first conftest files is reported.
CONFTESTS = "conftest.py"
# Well within what a backend brings back. The next process goes on from there.
MAX_EVENT_BYTES = 8 * 2**20


def stable_id(node: Any) -> str:
    """A parameter may hold a path that is different in every process."""
    return str(node.nodeid).replace(str(SCRATCH), "<attempt>").replace(sys.prefix, "<env>")


def shortened(text: str) -> str:
    if len(text) <= 2 * TEXT_HALF:
        return text
    return f"{text[:TEXT_HALF]}\n[...]\n{text[-TEXT_HALF:]}"


def describe(error: BaseException, path: object) -> list[dict[str, Any]]:
    """The exception and its causes, with the line of the test's file that led to it."""
    if type(error).__name__ in ("CollectError", "ConftestImportFailure"):
        error = error.__cause__ or error
    statement, traceback = "", error.__traceback__
    while traceback:
        if traceback.tb_frame.f_code.co_filename == str(path):
            statement = linecache.getline(str(path), traceback.tb_lineno or 0).strip()[:300]
        traceback = traceback.tb_next
    return [
        {**link, "message": shortened(link["message"]), "statement": statement}
        for link in __import__("sitecustomize").describe_chain(error)
    ]


def account_of(report: Any, links: list[dict[str, Any]]) -> dict[str, Any]:
    if report.failed:
        sections = "".join(f"\n--- {title} ---\n{text}" for title, text in report.sections)
        text = shortened(report.longreprtext + sections)
        return {"outcome": "failed", "links": links, "text": text}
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
        file = session.config.rootpath / self.only.partition("::")[0]
        if self.only != CONFTESTS and file.is_file():
            session.config.args = [str(file)]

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
            links = describe(raised[1], getattr(raised[1], "path", None))
            account = {"outcome": "failed", "links": links, "text": text}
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
        links = describe(raised.value, collector.path) if raised else []
        self.tell("end", id=name, is_collector=True, **account_of(report, links))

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
            account = account_of(report, getattr(report, "repromatrix_links", []))
        seconds = round(sum(report.duration for report in own), 3)
        self.tell("end", id=stable_id(item), seconds=seconds, **account)
        if self.written > MAX_EVENT_BYTES:
            item.session.shouldstop = "enough for one process"

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if call.excinfo and not report.skipped:
            report.repromatrix_links = describe(call.excinfo.value, item.path)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.outcome != "rerun":
            self.reports.append(report)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtestloop(self) -> Generator[None, Any, None]:
        if not (yield).excinfo:
            self.tell("finished")
        self.allow(max(self.seconds, COLLECTION_SECONDS))


def main() -> int:
    settings = json.loads((SCRATCH / "pytest.json").read_bytes())
    for name in settings["executables"]:
        os.chmod(name, 0o755)
    return int(pytest.main(sys.argv[1:], plugins=[Selector(settings), Recorder(settings)]))


if __name__ == "__main__":
    sys.exit(main())

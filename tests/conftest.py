import gc
import os
import signal
import socket
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("support")

from repromatrix.backends.local import LocalBackend  # noqa: E402
from repromatrix.environments.interpreters import describe  # noqa: E402
from support.engine import connected, one_at_a_time  # noqa: E402
from support.github import serving  # noqa: E402
from support.wheels import Index  # noqa: E402
from support.workspace import Workspace  # noqa: E402

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=150,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
# As the command line does, since the default makes many collections of lasting objects.
gc.set_threshold(50_000)
# A shell that starts the tests in the background has them, and the runs they start, ignore SIGINT.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def index():
    served = Index()
    yield served
    served.close()


@pytest.fixture
def workspace(index, tmp_path):
    return Workspace.on(index, tmp_path)


@pytest.fixture
def github(workspace):
    with serving() as server:
        workspace.env["GITHUB_API_URL"] = server.url
        yield server


@pytest.fixture
def closed_port():
    """The URL of a loopback port that is ours, and refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture(scope="session")
def engine(tmp_path_factory):
    """Docker, with the cell image built."""
    with connected(tmp_path_factory.mktemp("cache")) as docker:
        with one_at_a_time(tmp_path_factory):
            docker.plain.prepare()
        yield docker


@pytest.fixture(scope="session", params=["local", "docker"])
def backend(request, tmp_path_factory):
    if request.param == "local":
        return LocalBackend(tmp_path_factory.mktemp("cache").resolve())
    return request.getfixturevalue("engine").plain


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("REPROMATRIX_TESTS_MUST_RUN"):
        report.outcome, report.longrepr = "failed", f"It must run here: {report.longrepr[-1]}"
    return report


@pytest.fixture(scope="session")
def image_python(engine):
    return describe(engine.plain, Path("python3")).python


def pytest_terminal_summary(terminalreporter):
    reasons = Counter(report.longrepr[-1] for report in terminalreporter.stats.get("skipped", []))
    for reason, number in reasons.items():
        terminalreporter.write_line(f"{number} tests skipped: {reason.removeprefix('Skipped: ')}")

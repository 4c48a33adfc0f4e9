# /// script
# requires-python = ">=3.11"
# dependencies = [
#     "nox>=2026.10.20",
#     "docker>=7.2",
#     "jinja2>=3.1.6",
#     "markdown-it-py>=3",
#     "markupsafe>=3",
#     "packaging>=26.1",
#     "platformdirs>=4.3",
#     "portalocker>=4",
#     "psutil>=6.1",
#     "pydantic>=2.10",
#     "pyflakes>=3.2",
#     "pygments>=2.19",
#     "pypi-simple>=1.8",
#     "pysource-minimize>=0.11.1,<0.12",
#     "pyyaml>=6.0.2",
#     "regex>=2024.11.6",
#     "requests>=2.32",
#     "rich>=13.9",
#     "scipy>=1.11",
#     "typer>=0.16",
#     "urllib3>=2",
#     "uv>=0.13",
# ]
# ///
"""The project's sessions. Those that run cases come from the package, as in any project."""

import os
import sys
from pathlib import Path

import nox
from packaging.requirements import Requirement

ROOT = Path(__file__).resolve().parent
sys.path.insert(0, str(ROOT / "src"))

from repromatrix.sessions import add_sessions  # noqa: E402

nox.options.default_venv_backend = "uv|virtualenv"
nox.options.reuse_venv = "yes"

add_sessions(__file__)

# Comparing a cost takes some 20 runs for each release, so these run only where they change.
COSTS = {
    "subset-sampler-memory": "2.7.1,2.8.0",
    "checkpoint-early-stop-leak": "2.8.0,2.9.0",
    "saved-dirty-view-leak": "2.9.1,2.10.0",
    "trunc-normal-slower": "2.11.0,2.12.0,2.16.0",
    "sinh-slower": "2.12.0,2.16.0",
}
# Their bugs change between the two releases, or depend on the Python. Others would look open there.
IN_DOCKER = [
    "--case",
    "channel-*,comprehension-*,einops-fullgraph-*,einops-rearrange-*,float-arg-*,lru-cached-*,native-*",
]


# Each rests on something that uv or nox does or says, which a release could change.
ON_THE_OLDEST = [
    "tests/commands/test_edited_packages.py",
    "tests/commands/test_nox.py",
    "tests/commands/test_own_code.py",
    "tests/unit/test_resolver.py",
    "-k",
    "evicted or download_cache or in_parallel or header_names_a_source or pypis_build or 403",
]


def install(session: nox.Session, group: str, *pins: str) -> None:
    tools = nox.project.dependency_groups(nox.project.load_toml("pyproject.toml"), group)
    session.install("-e", ".", *tools, *pins)
    # Tests start hundreds of processes, each of which would compile its imports again.
    session.env["PYTHONDONTWRITEBYTECODE"] = None


@nox.session(default=False)
def tests(session: nox.Session) -> None:
    """Run the tests, on stand-in wheels. Those that need Docker or Chromium skip without it."""
    install(session, "test")
    workers = min(8, 2 * (os.cpu_count() or 1))
    # Slow tests lie together, so without stealing one worker is left with them all.
    session.run("pytest", "--numprocesses", str(workers), "--dist", "worksteal", *session.posargs)


@nox.session(default=False)
def oldest(session: nox.Session) -> None:
    """Run the tests that depend most on uv and nox, on the oldest versions that we allow."""
    allowed = map(Requirement, nox.project.load_toml(__file__)["dependencies"])
    pins = [str(one).replace(">=", "==") for one in allowed if one.name in ("nox", "uv")]
    install(session, "test", *pins)
    session.run("pytest", "--numprocesses", "2", *ON_THE_OLDEST, *session.posargs)


@nox.session(default=False)
def e2e(session: nox.Session) -> None:
    """Run the slow tests: on real torch releases, of the installed package and of the service."""
    install(session, "test")
    workers = ["--numprocesses", "3", "--dist", "worksteal"]
    session.run("pytest", "-m", "e2e", *workers, *session.posargs)


@nox.session(venv_backend="none", default=False)
def example(session: nox.Session) -> None:
    """Bring reports/example up to date. It reuses what is stored, and needs Docker for the rest."""
    python_3_12 = ["--python", "3.12", "--torch"]
    folders = sorted({path.name for path in (ROOT / "cases").glob("*/")} - {"cost"})
    every_case = ["--cuda", "cpu", "--case", ",".join(folders)]
    on_3_11 = ["--python", "3.11", "--cuda", "cpu"]
    for command in (
        *(["run", "--case", name, "--torch", torch, *on_3_11] for name, torch in COSTS.items()),
        ["run", "--torch", ">=2.3", "--all-patches", "--python", "3.11", *every_case],
        ["run", *python_3_12, "latest", *every_case],
        ["bisect", "comprehension-break-skips-frame", *python_3_12, "2.10,2.13"],
        ["run", *python_3_12, "2.7.1,2.8.0", "--cuda", "cpu", "--backend", "docker", *IN_DOCKER],
    ):
        backend = [] if "--backend" in command else ["--backend", "local"]
        arguments = [*command, *backend, "--reports", "reports/example", *session.posargs]
        session.run(sys.executable, "-m", "repromatrix", *arguments, env={"PYTHONPATH": "src"})
    index = "repromatrix.commands.finished_index"
    session.run(sys.executable, "-m", index, env={"PYTHONPATH": "src"})


@nox.session(venv_backend="none", default=False)
def gpu(session: nox.Session) -> None:
    """Run the CUDA cases and the GPU hazards on this machine's GPU and torch, with no network."""
    env = {"PYTHONPATH": str(ROOT / "src")}
    session.run(sys.executable, "tests/gpu/check.py", *session.posargs, env=env)


@nox.session(default=False)
def lint(session: nox.Session) -> None:
    """Run ruff, mypy, the import-layer check and zizmor."""
    install(session, "lint")
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("mypy")
    session.run("lint-imports")
    workflows = [".github", "src/repromatrix/commands/torch-tests.yml"]
    session.run("zizmor", "--offline", "--quiet", "--strict-collection", *workflows)

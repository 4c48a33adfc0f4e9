"""Runs one script once: a fresh process, in a folder and an environment of its own."""

import os
import re
import secrets
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from repromatrix.backends.network import with_network
from repromatrix.backends.protocol import Access, Backend, Command
from repromatrix.cases.load import script_encoding
from repromatrix.environments.environment import ALTERED, Environment
from repromatrix.execute.forks import Forks
from repromatrix.execute.probe_report import read_probe_report
from repromatrix.model.cell import Pins
from repromatrix.model.gpu import Gpu
from repromatrix.model.mirrors import Mirrors
from repromatrix.model.observations import ProbeReport, Watch
from repromatrix.model.records import ATTEMPT_MARK, ENVIRONMENT_MARK, Ending, Limits, PytestReport
from repromatrix.privacy import anonymous, masked
from repromatrix.probe import HOOK_SCRIPTS, RANKS_SCRIPT

# The case's own name could shadow a module, as torch.py or random.py would.
SCRIPT_NAME = "repro_case.py"

_PROBE_FILE = "probe"
_STDOUT_FILE = "stdout"
_MAX_STDOUT = 256 * 1024
_MAX_SUITE_SECONDS = 7 * 86_400
# A script inherits only the variables that locate tools and libraries, or keep the BLAS correct.
_INHERITED = (
    "CC",
    "CXX",
    "CUDA_HOME",
    "LD_LIBRARY_PATH",
    "TRITON_LIBCUDA_PATH",
    "OPENBLAS_CORETYPE",
    "OPENBLAS_L2_SIZE",
    # On macOS.
    "DEVELOPER_DIR",
    "OMP_PREFIX",
    "SDKROOT",
)


@dataclass(frozen=True)
class CompilerCache:
    """What Inductor would build first in any attempt: its CPU instruction tests and headers."""

    folder: Path
    # Relative to that folder, and to an attempt's TMPDIR.
    files: tuple[str, ...]
    # Every test passed, so an attempt need not load each again in a process of its own.
    instructions_work: bool


@dataclass(frozen=True)
class ScriptSetup:
    """Where a script runs, and what it may use there."""

    backend: Backend
    environment: Environment
    limits: Limits
    gpus: Sequence[Gpu] = ()
    # Set for a case that has opted in to the network.
    network: Mirrors | None = None
    arguments: Sequence[str] = ()
    variables: Pins = ()
    compiler_cache: CompilerCache | None = None
    # It replaces the backend that the script gives torch.compile.
    compile_backend: str = ""
    access: Access = Access.NOTHING
    ranks: int = 0
    files: Sequence[tuple[str, bytes]] = ()
    # The script's path in its working folder.
    script: str = SCRIPT_NAME
    # Text that the case itself holds, and that is therefore no secret.
    public_text: str = ""
    watches: frozenset[Watch] = frozenset()
    # The case's Python files by name, as they were written and before any rewriting.
    sources: Pins = ()
    # Its part in a comparison of runs, which all get one seed.
    role: Literal["plain", "eager", "eager-again"] = "plain"
    seed: int | None = None
    # A file of the scratch folder, in which pytest or a training run reports what it did.
    events_file: str = ""
    # The file in which pytest renews its time limit, which then holds for each test.
    time_limit_file: str = ""
    # For a candidate of `reduce`, which may also run in a fork.
    is_damaged: bool = False
    forks: Forks | None = None


@dataclass(frozen=True)
class ScriptRun:
    hash_seed: int
    ending: Ending
    probe: ProbeReport
    log: str
    fault: str
    # Kept apart only in a comparison with eager.
    stdout: str = ""
    # The events file as it was written, and what makes its texts fit to store.
    events: str = ""
    scrub: Callable[[str], str] = str
    reports: tuple[PytestReport, ...] = ()


def plain_command(setup: ScriptSetup, source: str) -> Command:
    """Returns the command for `python script.py`, without the probe."""
    scratch = setup.forks.scratch if setup.forks else setup.backend.new_scratch()
    cache = setup.compiler_cache
    files = {f"work/{name}": data for name, data in setup.files}
    files[f"work/{setup.script}"] = source.encode(script_encoding(source.encode()))
    files |= {f"own/{name}": data for name, data in setup.environment.own_files.items()}
    launcher: list[str | Path] = []
    if setup.ranks:
        files[RANKS_SCRIPT.name] = RANKS_SCRIPT.read_bytes()
        launcher = [scratch / RANKS_SCRIPT.name, str(setup.ranks)]
    command = Command(
        [setup.environment.python, *launcher, scratch / "work" / setup.script, *setup.arguments],
        _variables(setup, scratch),
        scratch,
        _MAX_SUITE_SECONDS if setup.time_limit_file else setup.limits.seconds,
        setup.limits.memory,
        files=files,
        cached_files={f"tmp/{name}": cache.folder / name for name in cache.files} if cache else {},
        access=setup.access,
        gpus=setup.gpus,
        time_limit_file=setup.time_limit_file,
        is_damaged=setup.is_damaged,
    )
    return with_network(command, setup.network) if setup.network else command


def run_script(setup: ScriptSetup, source: str, packages: Iterable[str] = ()) -> ScriptRun:
    environment, plain = setup.environment, plain_command(setup, source)
    asked = dict(setup.variables).get("PYTHONHASHSEED", "")
    hash_seed = int(asked) if asked.isdecimal() else setup.seed or secrets.randbelow(2**32 - 1) + 1
    import_path = filter(None, [str(plain.scratch / "hook"), plain.env.get("PYTHONPATH")])
    probe_variables = {
        "PYTHONHASHSEED": str(hash_seed),
        "PYTHONPATH": os.pathsep.join(import_path),
        "REPROMATRIX_PROBE_FILE": str(plain.scratch / _PROBE_FILE),
        "REPROMATRIX_PROBE_SCRIPT": str(plain.scratch / "work" / setup.script),
        "REPROMATRIX_PROBE_PACKAGES": " ".join(["torch", *packages]).replace("-", "_"),
        "REPROMATRIX_PROBE_WATCHES": " ".join(setup.watches),
    }
    files = {**plain.files, **{f"hook/{path.name}": path.read_bytes() for path in HOOK_SCRIPTS}}
    if setup.compile_backend:
        probe_variables["REPROMATRIX_PROBE_BACKEND"] = setup.compile_backend
    if setup.is_damaged:
        probe_variables["REPROMATRIX_PROBE_GUARD"] = "1"
    if "values" in setup.watches:
        probe_variables["REPROMATRIX_PROBE_ROLE"] = setup.role
        probe_variables["REPROMATRIX_PROBE_SEED"] = str(hash_seed)
        probe_variables["REPROMATRIX_PROBE_STDOUT"] = str(plain.scratch / _STDOUT_FILE)
    env, collect = {**plain.env, **probe_variables}, [_PROBE_FILE, _STDOUT_FILE]
    collect += filter(None, [setup.events_file])
    done = (setup.forks or setup.backend).run(replace(plain, env=env, files=files, collect=collect))

    fault = done.fault
    # A damaged script is kept from the environment's files.
    if (
        not (fault or setup.is_damaged)
        and setup.backend.storage.fingerprint(environment.prefix) != environment.fingerprint
    ):
        fault = ALTERED
    scrub = _scrubber(setup, plain.scratch)
    sources = {setup.script: source, **dict(setup.sources)}
    probe = read_probe_report(done.collected.get(_PROBE_FILE, ""), sources, setup.script)
    probe = replace(probe, watched=tuple(sorted(setup.watches)))
    printed = done.collected.get(_STDOUT_FILE, "")
    ending = replace(done.ending, truncated=done.ending.truncated or len(printed) > _MAX_STDOUT)
    stdout = printed[:_MAX_STDOUT]
    log = "\n".join(filter(None, [stdout.removesuffix("\n"), done.output]))
    # All that is stored of an attempt comes through here.
    run = masked(ScriptRun(hash_seed, ending, probe, log, fault, stdout), scrub)
    return replace(run, events=done.collected.get(setup.events_file, ""), scrub=scrub)


def _variables(setup: ScriptSetup, scratch: Path) -> dict[str, str]:
    environment, usual = setup.environment, setup.backend.variables()
    is_tested = setup.compiler_cache and setup.compiler_cache.instructions_work
    import_path = filter(None, [str(scratch / "own"), environment.variables.get("PYTHONPATH")])
    return {
        **{name: usual[name] for name in _INHERITED if name in usual},
        **environment.variables,
        **({"PYTHONPATH": os.pathsep.join(import_path)} if environment.own_files else {}),
        # Inductor's autotuner and vLLM read these as numbers. With none, GPUs are hidden.
        "CUDA_VISIBLE_DEVICES": ",".join(gpu.index for gpu in setup.gpus),
        # CUDA then counts as nvidia-smi does, and not from the fastest.
        "CUDA_DEVICE_ORDER": "PCI_BUS_ID",
        "PATH": os.pathsep.join([str(environment.python.parent), *os.get_exec_path(usual)]),
        "HOME": str(scratch / "home"),
        "USER": "repro",
        "LANG": "C.UTF-8",
        # Every compile cache lies under HOME or TMPDIR. A warm one could skip the code under test.
        "TMPDIR": str(scratch / "tmp"),
        "TORCHINDUCTOR_COMPILE_THREADS": "1",
        **({"TORCHINDUCTOR_VEC_ISA_OK": "1"} if is_tested else {}),
        "PYTHONUNBUFFERED": "1",
        "PYTHONBREAKPOINT": "0",
        # pytest would keep back what a passing test prints.
        "PYTEST_ADDOPTS": "-s -rfEP",
        # A script's own pip install lands in its folder, and in nobody's environment.
        "PIP_TARGET": str(scratch / "work"),
        **dict(setup.variables),
    }


def _scrubber(setup: ScriptSetup, scratch: Path) -> Callable[[str], str]:
    """Stored text names no path of this machine, and so repeats from attempt to attempt."""
    environment = setup.environment
    marks = {
        str(environment.base_prefix): "<python>",
        str(environment.prefix): ENVIRONMENT_MARK,
        str(scratch): ATTEMPT_MARK,
        # Dynamo shortens paths.
        scratch.name: ATTEMPT_MARK,
    }
    paths = sorted((path for path in marks if path not in ("/", "/usr")), key=len, reverse=True)
    pattern = re.compile(rf"(?:(?<![\w/.])|(?<=-[IL]))({'|'.join(map(re.escape, paths))})(?![\w-])")
    return lambda text: anonymous(
        pattern.sub(lambda match: marks[match[1]], text), setup.public_text
    )

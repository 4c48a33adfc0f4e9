"""Tries an environment with a trivial compile, and remembers the CPU ones that were sound."""

import os
import re
import secrets
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter

from repromatrix.backends.protocol import Access
from repromatrix.environments.environment import Environment
from repromatrix.judge.evidence import describe_exception, root_cause
from repromatrix.model.records import Conditions, SmokeTest
from repromatrix.model.text import digest, first_line
from repromatrix.probe import HOOK_SCRIPT, SMOKE_TEST_SCRIPT
from repromatrix.runner.attempt import CompilerCache, ScriptRun, Stage

CHECKUP_SECONDS = 600.0


@dataclass(frozen=True)
class Checked:
    smoke_test: SmokeTest
    compiler_cache: CompilerCache | None = None


_ADAPTER = TypeAdapter(Checked)


def check_up(
    stage: Stage, conditions: Conditions, folder: Path, run: Callable[[Stage, str], ScriptRun]
) -> Checked:
    environment, script = stage.environment, SMOKE_TEST_SCRIPT.read_text(encoding="utf-8")
    if conditions.host.gpu:
        # Access to a GPU can break between runs, and a script would then quietly use the CPU.
        return Checked(_interpret(run(stage, script)))
    hook = HOOK_SCRIPT.read_bytes()
    path = folder / f"{digest(conditions, _toolchain(environment), script, hook)}.json"
    with suppress(OSError, ValueError):
        return _ADAPTER.validate_json(path.read_bytes())

    kept = environment.prefix / f"head-start-{secrets.token_hex(4)}"
    if environment.is_ours:
        stage.backend.storage.make_open(kept)
        stage = replace(stage, arguments=[str(kept)], access=Access.WRITE_OPEN)
    attempt = run(stage, script)
    smoke_test = _interpret(attempt)
    if smoke_test.fault or smoke_test.toolchain_fault:
        return Checked(smoke_test)
    files = tuple(re.findall(r"(?m)^checkup: kept (\S+)$", attempt.log))
    is_whole = files and attempt.ending.exit_code == 0 and not attempt.fault
    compiler_cache = CompilerCache(kept, files, "checkup: instructions work" in attempt.log)
    checked = Checked(smoke_test, compiler_cache if is_whole else None)
    folder.mkdir(parents=True, exist_ok=True)
    path.write_bytes(_ADAPTER.dump_json(checked))
    return checked


def _toolchain(environment: Environment) -> list[object]:
    compilers = [shutil.which(os.environ.get(v) or c) for v, c in (("CXX", "g++"), ("CC", "gcc"))]
    return [
        str(environment.prefix),
        environment.has_headers,
        *((path, os.path.getmtime(path)) for path in compilers if path),
    ]


def _interpret(attempt: ScriptRun) -> SmokeTest:
    probe, ending = attempt.probe, attempt.ending
    if probe.raised:
        cause = describe_exception(root_cause(probe.raised[0].links))
    else:
        last_line = first_line(attempt.log.strip().rpartition("\n")[2])
        cause = attempt.fault or ending.signal or (ending.stopped_by and "hit a limit") or last_line
    torch_works = "checkup: torch works" in attempt.log
    return SmokeTest(
        torch=probe.torch[0] if probe.torch else "",
        fault="" if torch_works else f"torch does not work in this environment: {cause}",
        toolchain_fault="" if "checkup: compiling works" in attempt.log else cause or "no output",
        sees_tracing=probe.traced,
        sees_gpu_use=probe.used_gpu,
    )

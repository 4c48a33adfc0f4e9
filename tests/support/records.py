"""Synthetic records, for testing the pure rules."""

import itertools
from dataclasses import replace

from repromatrix.analysis.results import Results
from repromatrix.cases.load import parse_case
from repromatrix.matrix.releases import tabled_releases
from repromatrix.model.cell import Cell, Trial
from repromatrix.model.observations import ExceptionInfo, ProbeReport, Raised
from repromatrix.model.records import (
    Attempt,
    Conditions,
    Ending,
    Host,
    Limits,
    PlanRecord,
    SmokeTest,
    TorchBuild,
)
from support.workspace import SYMPTOM, script

PLATFORM = "linux-x86_64"
_clock = itertools.count()


def tick():
    return f"2026-01-01T00:00:00.{next(_clock):09}"


def make_case(settings=SYMPTOM, body="import torch", name="bug", dependencies=()):
    return parse_case(script(body, settings, dependencies), name, f"{name}.py")


def raising(name, message):
    link = ExceptionInfo((name, "Exception", "BaseException"), message, package="__main__")
    return Ending(1, exit_code=1), ProbeReport(end="normal", raised=(Raised("main", (link,)),))


ENDINGS = {
    "R": raising("AssertionError", "the bug"),
    "P": (Ending(1, exit_code=0), ProbeReport(end="normal", traced=True)),
    "D": raising("KeyError", "something else"),
    "U": raising("AttributeError", "module 'torch' has no attribute 'novel'"),
    "N": (Ending(1, exit_code=77), ProbeReport(end="normal")),
    "E": (Ending(1, signal="SIGKILL"), ProbeReport()),
    "T": (Ending(1, stopped_by="time"), ProbeReport()),
}
CASE = make_case()


def observe(
    torch,
    kind,
    case=CASE,
    python="3.11",
    cuda="cpu",
    vary=(),
    packages=(),
    gpu="",
    source="pytorch",
    instruction_sets="",
    **rest,
):
    ending, probe = ENDINGS[kind] if isinstance(kind, str) else kind
    time = tick()
    attempt = Attempt(
        id=time,
        time=time,
        trial=Trial(case.id, Cell(torch, python, cuda), vary),
        script=case.digest,
        requirements=case.requirements(vary),
        conditions=Conditions(
            Host("local", PLATFORM, "some cpu", gpu, instruction_sets=instruction_sets),
            TorchBuild(source, f"torch-{torch}.whl", ""),
            (*vary, *packages),
        ),
        smoke_test=SmokeTest(sees_tracing=True, torch_requires=()),
        limits=Limits(case.timeout, 10**9, case.timeout),
        hash_seed=1,
        ending=ending,
        probe=replace(probe, watched=tuple(sorted(case.hints.watches))),
        log="",
    )
    return replace(attempt, **rest)


def series(text, **options):
    """`2.7.1:RRR 2.8.0:PPP` is three reproductions on 2.7.1 and three passes on 2.8.0."""
    pairs = (word.split(":") for word in text.split())
    return [observe(torch, kind, **options) for torch, kinds in pairs for kind in kinds]


def results_of(records, case=CASE, others=(), releases=()):
    plan = PlanRecord("2026", PLATFORM, (), (*tabled_releases(), *releases))
    return Results({one.id: one for one in (case, *others)}, [plan, *records])


def verdict_of(records, case=CASE, others=(), releases=()):
    return results_of(records, case, others, releases).verdict(case)

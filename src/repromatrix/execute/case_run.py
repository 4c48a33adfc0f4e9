"""Runs a case as its header asks: with its files and ranks, and beside eager runs to compare."""

from collections.abc import Sequence
from dataclasses import replace

from repromatrix.cases.files import helpers_in
from repromatrix.cases.without_cuda import without_cuda
from repromatrix.execute.attempt import SCRIPT_NAME, ScriptRun, ScriptSetup, run_script
from repromatrix.execute.suite_run import run_pytest
from repromatrix.model.case import Case
from repromatrix.model.records import EagerComparison, EagerRun


def with_inputs(setup: ScriptSetup, case: Case) -> ScriptSetup:
    symptoms = (str(value) for one in case.symptoms for value in one.keys.values())
    sources = {SCRIPT_NAME: case.source, **dict(helpers_in(case.files, case.source))}
    return replace(
        setup,
        arguments=case.arguments,
        variables=case.variables,
        ranks=case.ranks,
        files=case.files,
        watches=case.hints.watches,
        sources=tuple(sources.items()),
        # A test's script is made up, and quotes pytest's arguments with any secret in them.
        public_text="" if case.suite else "\n".join([*sources.values(), *symptoms]),
    )


def run_case(
    setup: ScriptSetup, case: Case, packages: Sequence[str] = (), on_cpu: bool = False
) -> tuple[ScriptRun, EagerComparison | None]:
    if case.suite:
        return run_pytest(with_inputs(setup, case), case), None
    setup, source = with_inputs(setup, case), case.source
    if on_cpu:
        source = without_cuda(source.encode()).decode()
        files = [(n, without_cuda(data) if n.endswith(".py") else data) for n, data in case.files]
        setup = replace(setup, files=files)
    run = run_script(setup, source, packages)
    if not case.compares_with_eager:
        return run, None

    eager = replace(
        setup,
        seed=run.hash_seed,
        compile_backend="",
        compiler_cache=None,
        # For what compiles without torch.compile, such as torch._dynamo.optimize.
        variables=(*setup.variables, ("TORCHDYNAMO_DISABLE", "1")),
    )
    others = []
    if run.ending.exit_code is not None and not run.fault:
        others.append(run_script(replace(eager, role="eager"), source))
        if _results_of(others[0]) != _results_of(run) and others[0].ending.exit_code == 0:
            # glibc then fills new memory, so that a result which was never written is seen to vary.
            variables = (*eager.variables, ("MALLOC_PERTURB_", "190"))
            again = replace(eager, role="eager-again", variables=variables)
            others.append(run_script(again, source))
    fault = next(filter(None, (one.fault for one in (run, *others))), "")
    runs = tuple(EagerRun(one.ending, one.probe, one.stdout, one.log) for one in others)
    return replace(run, fault=fault), EagerComparison(run.stdout, runs)


def _results_of(run: ScriptRun) -> object:
    return run.stdout, run.probe.logged, run.probe.recording.steps

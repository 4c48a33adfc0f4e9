"""Runs the candidates of a reduction on its versions, and asks the judge about each."""

import re
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

from repromatrix.cases.load import parse_case
from repromatrix.commands.runner import Runner
from repromatrix.environments.environment import NoRoomYet
from repromatrix.execute.attempt import ScriptSetup, plain_command, run_script
from repromatrix.execute.case_run import run_case
from repromatrix.execute.forks import Forks
from repromatrix.execute.open_cell import OpenCell, open_cell
from repromatrix.judge.evidence import gather, root_cause
from repromatrix.judge.outcome import Criterion, Judgement, judge
from repromatrix.model.case import Case
from repromatrix.model.cell import Pins
from repromatrix.model.errors import InputError
from repromatrix.model.records import Attempt, now
from repromatrix.model.signature import VOLATILE
from repromatrix.model.symptom import Warns, Worded
from repromatrix.model.verdict import Outcome
from repromatrix.probe import FORK_SERVER_SCRIPT, OBSERVER_SCRIPT
from repromatrix.reduce.candidate import Candidate
from repromatrix.reduce.observed import OBSERVER
from repromatrix.report.reasons import describe_reason

# Damage often makes a loop endless, so a fork gets only a few times what the last good one took.
_SLOWDOWN, _SPARE_SECONDS = 3, 10


class Side:
    """One version, ready to run candidates as the original attempt was run."""

    def __init__(self, runner: Runner, case: Case, original: Attempt, stack: ExitStack) -> None:
        self.original, self.cell = original, original.trial.cell
        self._machine, self._case, self._stack = runner.machine, case, stack
        self._limits = runner.state.plan.options.limits_for(case)
        self.fork_seconds = self._limits.seconds
        self._opened: dict[tuple[str, ...], OpenCell] = {}

    def _open(self, dependencies: tuple[str, ...]) -> OpenCell:
        if dependencies not in self._opened:
            case = replace(self._case, dependencies=dependencies)
            opening = open_cell(self._machine, self.cell, case, self._limits, builds_to_keep=2)
            try:
                self._opened[dependencies] = self._stack.enter_context(opening)
            except NoRoomYet:
                raise InputError(
                    "The two versions do not fit together. Raise --max-disk."
                ) from None
        return self._opened[dependencies]

    def _setup(self, dependencies: tuple[str, ...]) -> ScriptSetup:
        opened, has_cache = self._open(dependencies), self.original.had_compiler_cache
        return replace(
            opened.setup,
            variables=self._case.variables,
            compiler_cache=opened.tester.compile_test().compiler_cache if has_cache else None,
            is_damaged=True,
        )

    @cached_property
    def _forked(self) -> ScriptSetup:
        setup = self._setup(self._case.dependencies)
        imports = ["torch._dynamo" if self._case.hints.compiles else "torch"]
        server = FORK_SERVER_SCRIPT.read_text(encoding="utf-8")
        forks = Forks(setup.backend, plain_command(replace(setup, arguments=imports), server))
        self._stack.callback(forks.close)
        return replace(setup, forks=forks, compiler_cache=None)

    @contextmanager
    def _turn(self, case: Case, in_fork: bool) -> Iterator[ScriptSetup]:
        setup = self._forked if in_fork else self._setup(case.dependencies)
        seconds = min(self._limits.seconds, self.fork_seconds) if in_fork else self._limits.seconds
        with self._machine.gpus.turn(self.cell, all_gpus=case.is_distributed) as gpus:
            limits = replace(self._limits, base_seconds=seconds)
            yield replace(setup, limits=limits, gpus=setup.gpus if in_fork else gpus)

    def attempt(self, case: Case, in_fork: bool) -> Attempt:
        with self._turn(case, in_fork) as setup:
            run, eager = run_case(setup, case, on_cpu=self.original.on_cpu)
        packages = self._open(case.dependencies).packages
        return replace(
            self.original,
            id=secrets.token_hex(8),
            time=now(),
            script=case.digest,
            requirements=case.dependencies,
            conditions=replace(self.original.conditions, packages=packages),
            limits=setup.limits,
            hash_seed=run.hash_seed,
            ending=run.ending,
            probe=run.probe,
            log=run.log,
            host_fault=run.fault,
            eager=eager,
        )

    def observe(self, case: Case, in_fork: bool) -> str:
        """Runs a script without compiling, and returns what it told the observer."""
        files = ((f"{OBSERVER}.py", OBSERVER_SCRIPT.read_bytes()),)
        with self._turn(case, in_fork) as setup:
            setup = replace(
                setup, files=files, ranks=case.ranks, compile_backend="none", events_file="observed"
            )
            run = run_script(setup, case.source)
        return run.scrub(run.events)


@dataclass(frozen=True)
class Check:
    attempts: tuple[Attempt, ...]
    # Why the candidate will not do. Empty if it will.
    objection: str = ""

    @property
    def seconds(self) -> float:
        return sum(attempt.ending.seconds for attempt in self.attempts)


class Checker:
    def __init__(self, case: Case, criterion: Criterion, sides: list[Side], private: Pins) -> None:
        """The first side has the bug. The `private` variables are passed on, and never saved."""
        self.case, self.sides = case, sides
        self.count = 0
        self._criterion, self.private = criterion, private
        self._wanted = self._fingerprint(sides[0].original, self._judge(sides[0].original, case))

    def as_case(self, candidate: Candidate) -> Case:
        """Parses the text that would be saved, so that exactly that text is run."""
        script = candidate.script(self.case, self.sides[0].cell.torch)
        case = parse_case(script, self.case.id, self.case.id)
        return replace(case, supplied=(), variables=(*case.variables, *self.private))

    def check(self, candidate: Candidate, in_fork: bool) -> Check:
        case, attempts = self.as_case(candidate), []
        self.count += 1
        for side in self.sides:
            attempts.append(side.attempt(case, in_fork))
            judgement = self._judge(attempts[-1], case)
            is_bad = side is self.sides[0]
            if not (
                self._is_same_bug(attempts[-1], judgement)
                if is_bad
                else judgement.outcome is Outcome.PASSES
            ):
                found = f"{judgement.outcome}: {describe_reason(judgement.reason)}"
                return Check(tuple(attempts), f"on {side.cell.torch} its outcome is {found}")
        for side, attempt in zip(self.sides, attempts, strict=True) if in_fork else ():
            side.fork_seconds = _SLOWDOWN * attempt.ending.seconds + _SPARE_SECONDS
        return Check(tuple(attempts))

    def is_easily_faked(self, failure: Attempt) -> bool:
        """Whether the bug shows only in the script's own check, which no good version guards."""
        if len(self.sides) > 1 or self.case.compares_with_eager:
            return False
        if chains := gather(failure).chains:
            return bool(re.search(r"^raise\b|assert", chains[0][0].statement))
        is_logged = any(symptom.find(Worded) for symptom in self.case.symptoms)
        return not (failure.ending.signal or is_logged)

    def _judge(self, attempt: Attempt, case: Case) -> Judgement:
        return judge(attempt, case.declared, self._criterion)

    def _is_same_bug(self, attempt: Attempt, judgement: Judgement) -> bool:
        """A symptom may be as broad as a class of errors, so the fingerprint has to agree too."""
        # The judge tells inferred errors with no message apart by their lines, which are edited.
        is_inferred = judgement.signature and not self._criterion.symptoms
        if not (judgement.outcome is Outcome.REPRODUCES or is_inferred):
            return False
        return self._fingerprint(attempt, judgement) == self._wanted

    def _fingerprint(self, attempt: Attempt, judgement: Judgement) -> object:
        """It includes whether torch raised the error, since a script can raise any by itself."""
        if not judgement.signature:
            is_warning = any(symptom.find(Warns) for symptom in self.case.symptoms)
            return is_warning and VOLATILE.split(describe_reason(judgement.reason))
        by_torch = [root_cause(chain).package == "torch" for chain in gather(attempt).chains[:1]]
        return replace(judgement.signature, statement=""), by_torch

"""A reduction from start to end. Forks scout for smaller scripts, and fresh processes confirm."""

import ast
import bisect
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from repromatrix.cases.guess import parse_code
from repromatrix.commands.checks import Check, Checker
from repromatrix.execute.progress import Progress
from repromatrix.model.errors import InputError
from repromatrix.model.records import Attempt
from repromatrix.model.text import count, first_line
from repromatrix.reduce.candidate import Candidate
from repromatrix.reduce.fold import folded, with_arguments
from repromatrix.reduce.search import Search, with_fewer

# The forks scout for this many times as long as the last confirmation took, before the next.
_SCOUTING_PER_CONFIRMATION = 8


class _OutOfTime(Exception):
    pass


class _Misled(Exception):
    """A fresh process has contradicted the forks."""


class Reduction:
    def __init__(
        self, checker: Checker, progress: Progress, seconds: float, save: Callable[[str], object]
    ) -> None:
        """`save` is given each smaller script, once fresh processes have confirmed it."""
        self._checker, self._progress, self._save = checker, progress, save
        self._deadline = time.monotonic() + seconds
        self.confirmed: Candidate | None = None
        # The fresh attempts of the confirmed candidate.
        self.attempts: list[Attempt] = []
        self.is_out_of_time = False
        self._uses_forks = self._trusts_forks = False
        # Those that forks have accepted since the last confirmation, and when the next is due.
        self._unconfirmed: list[Candidate] = []
        self._confirm_at = 0.0

    def run(self, repeats: int) -> None:
        """The result is run this many times on each version."""
        start = self._start()
        # The confirmations at the end have to fit the budget too.
        self._deadline -= repeats * sum(attempt.ending.seconds for attempt in self.attempts)
        # The first fork shows which further modules to import before the others.
        forks = (self._checker.check(start, in_fork=True) for _ in range(2))
        self._uses_forks = not (self._checker.case.ranks or any(one.objection for one in forks))
        self._trusts_forks = self._uses_forks
        if not self._uses_forks:
            self._progress.note("A fork does not show the bug, so each check starts a new process.")
        while not self._search():
            self._progress.note("A fork hid an error, so each further step is confirmed at once.")
        for field in ("dependencies", "variables"):
            with_fewer(field, self._best, self._confirm)
        self._progress.doing("Repeating the result in fresh processes")
        for _ in range(repeats - 1):
            self.attempts += self._check_afresh(self._best).attempts

    @property
    def _best(self) -> Candidate:
        assert self.confirmed
        return self.confirmed

    def _start(self) -> Candidate:
        """Modules that cannot be folded, such as those imported by name, travel along as files."""
        case = self._checker.case
        tree = parse_code(case.source, case.id)
        code, whole = (
            ast.unparse(with_arguments(one, case.arguments))
            for one in (tree, folded(tree, case.files))
        )
        variables = tuple(one for one in case.variables if one not in self._checker.private)
        plain = Candidate(code, case.files, case.dependencies, variables)
        data = tuple(file for file in case.files if not file[0].endswith(".py"))
        named = tuple(file for file in data if file[0].rpartition("/")[2] in whole)
        choices = [
            *(replace(plain, code=whole, files=some) for some in (named, data, case.files)),
            plain,
        ]
        self._progress.doing("Folding the project into one file")
        for candidate in dict.fromkeys(choices):
            if not (check := self._check_afresh(candidate)).objection:
                self._keep(candidate, check)
                return candidate
        last_line = first_line(check.attempts[-1].log.strip().rpartition("\n")[2])
        raise InputError(
            f"{case.id}: as one file, and kept to its own folder, {check.objection}. Its output "
            f"ends in '{last_line}'. If it writes or removes files, give them relative paths."
        )

    def _search(self) -> bool:
        """Returns False if it has to be run again, from the last candidate that was right."""
        try:
            with suppress(_OutOfTime):
                search = Search(self._best, self._has_bug, self._observe)
                failure = self.attempts[0]
                search.run(failure.log, self._checker.is_easily_faked(failure))
            self._confirm_latest()
        except _Misled:
            self._trusts_forks = False
            return self.is_out_of_time
        return True

    def _has_bug(self, candidate: Candidate) -> bool:
        if time.monotonic() > self._deadline:
            self.is_out_of_time = True
            raise _OutOfTime
        if self._uses_forks and self._checker.check(candidate, in_fork=True).objection:
            return False
        if not self._trusts_forks:
            return self._confirm(candidate)
        self._unconfirmed.append(candidate)
        self._progress.doing(f"Down to {count(candidate.lines, 'line')}")
        if time.monotonic() > self._confirm_at:
            self._confirm_latest()
        return True

    def _observe(self, candidate: Candidate) -> str:
        """Runs it on the good version if there is one, where the script reaches its end."""
        case = self._checker.as_case(candidate)
        return self._checker.sides[-1].observe(case, self._uses_forks)

    def _confirm_latest(self) -> None:
        candidates, self._unconfirmed = self._unconfirmed, []
        if candidates and not self._confirm(candidates[-1]):
            bisect.bisect_left(candidates[:-1], True, key=lambda one: not self._confirm(one))
            raise _Misled

    def _check_afresh(self, candidate: Candidate) -> Check:
        return self._checker.check(candidate, in_fork=False)

    def _confirm(self, candidate: Candidate) -> bool:
        if not (check := self._check_afresh(candidate)).objection:
            self._keep(candidate, check)
        return not check.objection

    def _keep(self, candidate: Candidate, check: Check) -> None:
        self._save(self._checker.as_case(candidate).source)
        self.confirmed, self.attempts = candidate, list(check.attempts)
        self._confirm_at = time.monotonic() + _SCOUTING_PER_CONFIRMATION * check.seconds
        self._progress.note(f"Confirmed and saved {count(candidate.lines, 'line')}.")

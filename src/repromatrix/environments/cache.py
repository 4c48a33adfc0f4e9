"""The cached environments.

A build is a folder with one torch on one Python. Its `base` environment is never run by a case:
each set of dependencies gets a hard-linked copy, so no case can change what another sees.
"""

import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from repromatrix.environments.budget import Budget
from repromatrix.environments.environment import Unavailable
from repromatrix.model.cell import Pins
from repromatrix.model.records import SetupFailureKind
from repromatrix.model.text import digest, format_size

# A CUDA build with its libraries takes up to 7 GB, or 11 times its torch wheel. The rest is
# room for its cases' dependencies.
LARGEST_BUILD = 8 * 10**9
_BUILD_PER_WHEEL = 14


class Cache:
    def __init__(self, budget: Budget, tell: Callable[[str], None]):
        self.storage = budget.storage
        self.locks = budget.locks
        self.budget = budget
        self.tell = tell
        self._largest = 0
        # In order of first use in this run.
        self._leased: list[str] = []

    @contextmanager
    def lease(
        self,
        name: str,
        packages: Pins,
        wheel_size: Callable[[], int | None],
        install: Callable[[Path], None],
        early: bool,
    ) -> Iterator[Path]:
        """The build's base environment, installed first if need be."""
        base = self.budget.folder_of(name) / "base"
        with self.locks.hold(name, shared=True):
            if not self._is_ready(base):
                self._install_when_it_fits(base, packages, wheel_size(), install, early)
            # Once a run, so that going back to confirm a change does not make the older
            # side outlive the newer, which the next change will need.
            if name not in self._leased and not early:
                self._leased.append(name)
                self.renew(name)
            yield base

    def ready_builds(self, prefix: str) -> list[str]:
        markers = self.storage.ledger.glob(f"builds/{prefix}*/base.ready")
        return [marker.parent.name for marker in markers]

    def renew(self, name: str) -> None:
        with suppress(OSError):
            os.utime(self.budget.notes_on(name))

    def _install_when_it_fits(
        self,
        base: Path,
        packages: Pins,
        wheel_size: int | None,
        install: Callable[[Path], None],
        early: bool,
    ) -> None:
        if wheel_size and wheel_size > self.budget.limit:
            raise self._too_large(wheel_size)
        expected = min(LARGEST_BUILD, _BUILD_PER_WHEEL * (wheel_size or LARGEST_BUILD))
        has_waited = False
        while True:
            with self.locks.hold("install"):
                if self._is_ready(base):
                    return
                # A change between the last two builds is still to be confirmed.
                spared = [base.parent.name, *self._leased[-2:]] if early else []
                fits = self.budget.make_room(max(expected, self._largest), packages, spared)
                if early and not fits:
                    raise Unavailable(SetupFailureKind.SETUP_FAILED, "there is no room for it yet")
                # With nothing else left, only installing can tell whether the estimate was high.
                others = (self.budget.folder_of(build) / "base" for build in self.budget.builds())
                if fits or not any(map(self._is_ready, others)):
                    self._install(base, packages, install)
                    return
            if not has_waited:
                self.tell("Waiting for another run to finish with its environment (--max-disk)")
            has_waited = True
            self.locks.pause(2)

    def _install(self, base: Path, packages: Pins, install: Callable[[Path], None]) -> None:
        self._marker(base).unlink(missing_ok=True)
        self.storage.remove(base)
        self.budget.note_packages(base.parent.name, packages)
        try:
            install(base)
            size = self.storage.size(base)
            self._largest = max(self._largest, min(size, self.budget.limit))
            if size > self.budget.limit:
                raise self._too_large(size)
        except Unavailable:
            self.budget.evict(base.parent.name)
            raise
        self._mark_ready(base)
        self.budget.make_room(0)

    def _too_large(self, size: int) -> Unavailable:
        return Unavailable(
            SetupFailureKind.SETUP_FAILED,
            f"this torch takes {format_size(size)} or more, over the disk budget of "
            f"{format_size(self.budget.limit)}: raise --max-disk",
        )

    def copy_with(self, base: Path, changes: Pins, install: Callable[[Path], None]) -> Path:
        """A copy of a leased base environment, with these packages added or replaced."""
        stem = digest(changes)

        def find() -> Path | None:
            markers = self.budget.notes_on(base.parent.name).glob(f"{stem}-*.ready")
            return next(filter(self._is_ready, (base.with_name(m.stem) for m in markers)), None)

        if found := find():
            return found
        with self.locks.hold("install"):
            if found := find():
                return found
            # A new name: an altered copy may still be in use. It goes when its build does.
            copy = base.with_name(f"{stem}-{secrets.token_hex(2)}")
            self.budget.note_packages(base.parent.name, changes)
            try:
                self.storage.link_tree(base, copy)
                if changes:
                    install(copy)
            except Unavailable:
                self.storage.remove(copy)
                raise
            self._mark_ready(copy)
            self.budget.make_room(0)
            return copy

    def trim(self) -> None:
        if self.budget.was_exceeded():
            with self.locks.hold("install"):
                self.budget.make_room(0)

    def _marker(self, environment: Path) -> Path:
        return self.budget.notes_on(environment.parent.name) / f"{environment.name}.ready"

    def _mark_ready(self, environment: Path) -> None:
        self._marker(environment).write_text(self.storage.fingerprint(environment))

    def _is_ready(self, environment: Path) -> bool:
        """Finished, and unaltered since."""
        try:
            return self._marker(environment).read_text() == self.storage.fingerprint(environment)
        except OSError:
            return False

"""Counts a training run's steps, and stops it after so many steps or seconds.

A step is a call of an optimizer's `step`. In a script with no optimizer, it is a backward pass.
"""

from __future__ import annotations

import functools
import os
import sys
import time
from contextlib import suppress

from repromatrix_swap import after_import, is_compiling, seed_generators

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

SCRATCH = os.path.dirname(os.environ["REPROMATRIX_PROBE_FILE"])
# The processes of a run share these. The first holds the step at which all of them stop.
LAST_STEP, STOPPED = (os.path.join(SCRATCH, name) for name in ("last-step", "stopped"))
now = time.monotonic


class Limit:
    """A subclass hears of each event through the methods that do nothing here."""

    def __init__(self) -> None:
        self.max_steps, self.max_seconds = map(float, os.environ["REPROMATRIX_PROBE_LIMIT"].split())
        self.steps = 0
        self.started = now()
        self.has_optimizer = False
        self.is_in_backward = False

    def made(self, optimizer: Any) -> None:
        pass

    def before_backward(self, loss: Any) -> None:
        pass

    def before_update(self, has_closure: bool) -> None:
        pass

    def after_update(self, optimizer: Any) -> None:
        pass

    def stop(self) -> None:
        open(STOPPED, "w").close()
        # A trainer would catch SystemExit. The probe writes its last record inside this call.
        os._exit(0)

    def stop_if_due(self) -> None:
        """Stops a run at its limit. Call it as a step begins, so that a finished script saves."""
        if os.path.islink(LAST_STEP):
            self.max_steps = min(self.max_steps, int(os.readlink(LAST_STEP)))
        elif now() > self.started + self.max_seconds:
            # Another rank may have begun this step already. A link is written all at once.
            with suppress(FileExistsError):
                os.symlink(str(self.steps + 1), LAST_STEP)
        if self.steps >= self.max_steps:
            self.stop()

    def patch(self, torch: Any) -> None:
        self.started = now()
        if not hasattr(torch, "optim"):
            return
        backward, initialise = torch.Tensor.backward, torch.optim.Optimizer.__init__

        @functools.wraps(backward)
        def counted_backward(loss: Any, *args: Any, **kwargs: Any) -> None:
            # Under a mode, this method is called again from inside itself.
            if is_compiling(torch) or self.is_in_backward:
                backward(loss, *args, **kwargs)
                return
            self.stop_if_due()
            self.before_backward(loss)
            self.is_in_backward = True
            try:
                backward(loss, *args, **kwargs)
            finally:
                self.is_in_backward = False
            if not self.has_optimizer:
                self.steps += 1
                self.after_update(None)

        @functools.wraps(initialise)
        def noticed_initialise(optimizer: Any, *args: Any, **kwargs: Any) -> None:
            initialise(optimizer, *args, **kwargs)
            self.has_optimizer = True
            self.made(optimizer)

        def before(optimizer: Any, args: Any, kwargs: Any) -> None:
            if not is_compiling(torch):
                self.stop_if_due()
                self.before_update(any([*args[1:], *kwargs.values()]))

        def after(optimizer: Any, args: Any, kwargs: Any) -> None:
            if not is_compiling(torch):
                self.steps += 1
                self.after_update(optimizer)

        torch.Tensor.backward = counted_backward
        torch.optim.Optimizer.__init__ = noticed_initialise
        hooks = sys.modules["torch.optim.optimizer"]
        hooks.register_optimizer_step_pre_hook(before)
        hooks.register_optimizer_step_post_hook(after)


def watch() -> None:
    """For a timed run, which records nothing but should do the same work each time."""
    seed_generators(int(os.environ["PYTHONHASHSEED"]))
    after_import("torch", Limit().patch)

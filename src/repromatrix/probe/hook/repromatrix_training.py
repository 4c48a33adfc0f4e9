"""Adds to a recording what a training run is about: its loss, gradients, weights and output.

A trainer such as Lightning's runs inside one of the script's lines, which alone show too little.
"""

from __future__ import annotations

import atexit
import functools
import os
import sys
from contextlib import ExitStack, contextmanager

from repromatrix_limit import SCRATCH, STOPPED, Limit, now
from repromatrix_saved import stamps, write_report
from repromatrix_summaries import Together
from repromatrix_swap import after_import, skew_clocks
from repromatrix_values import UNWRITTEN, USUALLY_DENSE, current_process, is_sampled

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Iterator

# "first", "repeat" or "nudged".
ROLE = os.environ["REPROMATRIX_PROBE_TRAINING"]
MAX_TEXT = 1000
MAX_CLEARED = 10**8
# A nudge is this many units in the last place, except in half precision, where it is one.
NUDGE = 8
# These add up many terms, so each release may round them in a way of its own.
SUMS = "linear conv mm matmul attention norm softmax sum mean lstm gru rnn linalg fft"


@functools.lru_cache(maxsize=None)
def is_sum(name: str) -> bool:
    return any(part in name for part in SUMS.split()) and "normal" not in name and name[-1] != "_"


def weights_of(optimizer: Any) -> Together:
    return Together(one for group in optimizer.param_groups for one in group["params"])


def rates_of(optimizer: Any) -> list[float]:
    return [float(group.get("lr") or 0) for group in optimizer.param_groups]


class Training(Limit):  # type: ignore[misc]
    def __init__(self, recorder: Any) -> None:
        super().__init__()
        self.recorder = recorder
        # The first process alone reports on the files.
        self.pid = int(os.environ.setdefault("REPROMATRIX_PROBE_PID", str(os.getpid())))
        self.inputs = stamps(SCRATCH) if self.pid == os.getpid() else {}
        self.update = ExitStack()
        self.backward_place = None
        # The last optimizer that took a step, and where.
        self.latest: tuple[Any, Any] | None = None
        self.printed = ""
        self.generator: Any = None

    @contextmanager
    def unwatched(self) -> Iterator[Any]:
        """Ends the current visit, and gives the script's line. There is none in an import."""
        with self.recorder.torch._C.DisableTorchFunction(), self.recorder.torch.no_grad():
            self.recorder.end_visit()
            yield self.recorder.own_place()[0] or ("", 0)

    def made(self, optimizer: Any) -> None:
        with self.unwatched() as place:
            self.recorder.add(place, "initial", type(optimizer).__name__, weights_of(optimizer))
            self.nudge_weights(optimizer)
        self.recorder.training_step = self.steps + 1

    def before_backward(self, loss: Any) -> None:
        with self.unwatched() as self.backward_place:
            self.recorder.training_step = self.steps + 1
            self.recorder.add(self.backward_place, "loss", "backward", loss)
        # Clipping the gradients takes many calls, and in most steps none would be recorded.
        self.recorder.is_paused = self.has_optimizer and not is_sampled(self.steps, USUALLY_DENSE)

    def before_update(self, has_closure: bool) -> None:
        # An optimizer makes many small calls, which would take most of the time of watching.
        if not has_closure:
            self.update.enter_context(self.recorder.mode_off())

    def after_update(self, optimizer: Any) -> None:
        self.update.close()
        self.recorder.is_paused = False
        with self.unwatched() as place:
            if optimizer:
                weights, call = weights_of(optimizer), f"{type(optimizer).__name__}.step"
                gradients = Together(one.grad for one in weights if one.grad is not None)
                self.recorder.add(self.backward_place or place, "gradients", "backward", gradients)
                self.recorder.add(place, "learning rate", call, rates_of(optimizer))
                self.recorder.add(place, "weights", call, weights)
                self.latest = optimizer, place
                self.nudge_weights(optimizer)
        self.recorder.training_step = self.steps + 1

    def nudged(self, tensor: Any) -> Any:
        """Changes the last digits as another release might, with random numbers of its own."""
        torch = self.recorder.torch
        if not tensor.is_floating_point() or tensor.layout != torch.strided or tensor.is_nested:
            return tensor
        self.generator = self.generator or torch.Generator()
        size = torch.finfo(tensor.dtype).eps * (NUDGE if tensor.element_size() > 2 else 1)
        noise = torch.empty(tensor.shape, dtype=torch.float64, device="cpu")
        nudged = tensor * noise.normal_(1, size, generator=self.generator).to(tensor)
        # A whole number may be a count, which no release rounds.
        return torch.where(tensor == tensor.round(), tensor, nudged)

    def nudge_weights(self, optimizer: Any) -> None:
        """In a nudged run, changes the weights' last digits, which also affects compiled code."""
        for weight in weights_of(optimizer) if ROLE == "nudged" else ():
            if type(weight) is self.recorder.torch.nn.Parameter:
                weight.data.copy_(self.nudged(weight))

    def adjust(self, name: str, result: Any) -> Any:
        self.stop_if_overdue()
        if type(result) is not self.recorder.torch.Tensor:
            return result
        if name.startswith(UNWRITTEN) and result.numel() < MAX_CLEARED and not result.is_quantized:
            # A buffer that is filled bit by bit would otherwise differ by what the memory held.
            result.detach().zero_()
        return self.nudged(result) if ROLE == "nudged" and is_sum(name) else result

    def stop_if_overdue(self) -> None:
        """Stops a run that is out of time and has not reached the end of a step."""
        is_overdue = now() > self.started + self.max_seconds * (1.5 if self.steps else 1)
        if is_overdue and not getattr(current_process(), "daemon", False):
            self.stop()

    def stop(self) -> None:
        self.recorder.forget_visit()
        self.finish(was_stopped=True)
        super().stop()

    def finish(self, was_stopped: bool = False) -> None:
        recorder = self.recorder
        self.max_steps = self.max_seconds = float("inf")
        with recorder.mode_off():
            recorder.end_visit()
            if self.latest:
                optimizer, place = self.latest
                call = f"{type(optimizer).__name__}.step"
                recorder.add(place, "weights", call, weights_of(optimizer), always=True)
            elif self.steps:
                recorder.add(self.backward_place, "value", "backward", None, always=True)
            if self.pid == os.getpid():
                write_report(SCRATCH, self.inputs, was_stopped or os.path.exists(STOPPED))

    def watch_schedulers(self, module: Any) -> None:
        """Making a scheduler sets the learning rate, without any call that the recorder sees."""
        original = module.LRScheduler._initial_step

        def initial_step(scheduler: Any) -> None:
            original(scheduler)
            with self.unwatched() as place:
                rates = rates_of(scheduler.optimizer)
                self.recorder.add(place, "initial", type(scheduler).__name__, rates)

        module.LRScheduler._initial_step = initial_step

    def add_text(self, text: str) -> None:
        place, callers = self.recorder.own_place()
        if place and text.strip():
            self.recorder.add(place, "text", "output" if callers else "print", text[:MAX_TEXT])
            self.stop_if_overdue()

    def watch_output(self) -> None:
        write = sys.stdout.write

        def recorded_write(text: str) -> int:
            written = write(text)
            if not self.recorder.compiled_depth:
                # A progress bar starts its line again with a carriage return.
                self.printed = (self.printed + text).rpartition("\r")[2][-10 * MAX_TEXT :]
                if text.endswith("\n"):
                    self.add_text(self.printed.rstrip())
                    self.printed = ""
            return written

        sys.stdout.write = recorded_write  # type: ignore[method-assign]


def seed_new_generators(module: Any) -> None:
    """numpy's `default_rng()` takes its seed from here, and not from `numpy.random.seed`."""
    module.bit_generator.randbits = __import__("random").Random(0).getrandbits


def watch(recorder: Any) -> None:
    training = Training(recorder)
    # The script may lie in a folder of its project, all of which is the user's own code.
    recorder.folder = os.path.join(SCRATCH, "work", "")
    recorder.adjust = training.adjust
    recorder.log = lambda place, text: recorder.add(place, "text", "print", text)
    if ROLE == "repeat":
        skew_clocks(recorder.folder)
    training.watch_output()
    after_import("torch", training.patch)
    after_import("torch.optim.lr_scheduler", training.watch_schedulers)
    after_import("numpy.random", seed_new_generators)
    atexit.register(training.finish)

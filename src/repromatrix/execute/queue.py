"""The one queue of a run, from which each core takes its next piece of work."""

import itertools
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from queue import PriorityQueue
from typing import Any, TypeVar

from repromatrix.model.errors import Cancelled

T = TypeVar("T")
Priority = tuple[Any, ...]


class WorkQueue:
    """A thread pool that starts the work with the lowest priority value first."""

    def __init__(self, workers: int) -> None:
        self._pool = ThreadPoolExecutor(workers)
        self._waiting: PriorityQueue[tuple[Priority, int, Callable[[], Any], Future[Any]]]
        self._waiting = PriorityQueue()
        self._arrivals = itertools.count()
        self._is_cancelled = False

    def submit(self, priority: Priority, work: Callable[[], T]) -> Future[T]:
        future: Future[T] = Future()
        self._waiting.put((priority, next(self._arrivals), work, future))
        self._pool.submit(self._do_most_urgent)
        return future

    def _do_most_urgent(self) -> None:
        _, _, work, future = self._waiting.get()
        try:
            if self._is_cancelled:
                raise Cancelled
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    def cancel(self) -> None:
        """Work that has not started raises Cancelled."""
        self._is_cancelled = True

    def close(self) -> None:
        self._pool.shutdown()

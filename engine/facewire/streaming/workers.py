"""The pool that runs frames and calls."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

from facewire.errors import FacewireError, Reason

_MAX_BLOCKED = 512
_MAX_CHARGE = 0.25  # Seconds. A job that took longer was mostly waiting, and must not hold up its lane.


class Lane(Executor):
    """One stream's queue in the pool. Its jobs start in the order given, and `width` may run at a time."""

    def __init__(self, workers: Workers, width: int) -> None:
        self.free_slots = width
        self.jobs: deque[tuple[Future[Any], Callable[[], Any]]] = deque()
        self.spent = 0.0
        self._workers = workers

    def submit[T](self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        future: Future[T] = Future()
        self._workers.add(self, future, partial(fn, *args, **kwargs))
        return future


type _Turn = tuple[Lane, Future[Any], Callable[[], Any]]


class Workers(Executor):
    """Runs `count` jobs at a time. A job inside `blocking()` gives up its slot.

    Queuing is fair: the next job is from the lane that has used the least time. Unary calls share one lane,
    but for `changes` to the gallery. Those may wait long for another program, so they never get every slot.
    """

    def __init__(self, count: int) -> None:
        self.count = count
        self._local = threading.local()
        self._threads = ThreadPoolExecutor(count + _MAX_BLOCKED, "facewire")
        self._calls = Lane(self, count)
        self.changes = Lane(self, max(count * 3 // 4, 1))
        self._waiting: set[Lane] = set()
        self._virtual_time = 0.0  # What the last lane served had spent. An idle lane earns no credit.
        self._lock = threading.Lock()
        self._free_slots = count
        self._last_start = 0.0
        self._blocked = 0
        self._closed = False

    def submit[T](self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        return self._calls.submit(fn, *args, **kwargs)

    def add[T](self, lane: Lane, future: Future[T], job: Callable[[], T]) -> None:
        with self._lock:
            if self._closed:
                raise FacewireError(Reason.UNAVAILABLE, "The engine is closed.")
            lane.jobs.append((future, job))
            lane.spent = max(lane.spent, self._virtual_time)
            self._waiting.add(lane)
            self._fill_slot()

    def queued(self) -> int:
        """How many jobs wait for a worker. Changes do not count, since they mostly wait for each other."""
        with self._lock:
            return sum(len(lane.jobs) for lane in self._waiting if lane is not self.changes)

    def stalled(self) -> float:
        """The seconds since a job last started, if others are waiting for a worker."""
        with self._lock:
            return time.monotonic() - self._last_start if self._waiting and self._free_slots <= 0 else 0

    @contextmanager
    def blocking(self) -> Iterator[None]:
        """Let another job run while this one is inside. Nested, or off a worker, it does nothing."""
        lane: Lane | None = getattr(self._local, "lane", None)
        if lane is None:
            yield
            return
        with self._lock:
            if self._blocked == _MAX_BLOCKED:
                raise FacewireError(Reason.UNAVAILABLE, "Too many calls are waiting. Try again.")
            self._blocked, self._free_slots = self._blocked + 1, self._free_slots + 1
            lane.free_slots += 1
            self._fill_slot()
        self._local.lane = None
        try:
            yield
        finally:
            self._local.lane = lane
            with self._lock:
                self._blocked, self._free_slots = self._blocked - 1, self._free_slots - 1
                lane.free_slots -= 1

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        with self._lock:
            self._closed = True
        self._threads.shutdown(wait)

    def _fill_slot(self) -> None:
        """A job gets its slot before its thread wakes, so no more threads wake than have work."""
        if not self._closed and (turn := self._next_turn()):
            self._threads.submit(self._work, [turn])

    def _next_turn(self) -> _Turn | None:
        ready = [lane for lane in self._waiting if lane.free_slots > 0]
        if not ready or self._free_slots <= 0:
            return None
        lane = min(ready, key=lambda lane: (lane.spent, lane is not self._calls))
        self._virtual_time, (future, job) = lane.spent, lane.jobs.popleft()
        if not lane.jobs:
            self._waiting.remove(lane)
        self._free_slots, lane.free_slots = self._free_slots - 1, lane.free_slots - 1
        self._last_start = time.monotonic()
        return lane, future, job

    def _work(self, turns: list[_Turn]) -> None:
        """The list is emptied, since the pool keeps it for as long as this runs, and a job holds pixels."""
        while turns:
            lane = self._local.lane = turns[0][0]
            start = time.perf_counter()
            _run(*turns.pop()[1:])
            with self._lock:
                lane.spent += min(time.perf_counter() - start, _MAX_CHARGE)
                self._free_slots, lane.free_slots = self._free_slots + 1, lane.free_slots + 1
                turns += filter(None, [self._next_turn()])


def _run[T](future: Future[T], job: Callable[[], T]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(job())
        except BaseException as error:
            future.set_exception(error)
            del future, job  # The traceback holds this frame, and a cycle would keep the pixels alive.

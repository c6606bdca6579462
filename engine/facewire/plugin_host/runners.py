"""Runs a plugin's code on a thread of its own, so that whoever waits for it can walk away.

Python cannot kill a thread. It can raise an exception in one, which ends a loop at once, and a blocked call
if that ever returns.
"""

import contextvars
import ctypes
import queue
import sys
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

_PLACES = 6  # Of a stack, in the log.


class _Current(threading.local):
    call: Call[Any] | None = None


_current = _Current()
_idle: deque[_Runner] = deque()


class Call[T]:
    """`function`, which starts at once. Its caller ends with either `result` or `abandon`."""

    def __init__(self, function: Callable[[], T]) -> None:
        self.excused = False
        """Whether the time that passes now is the engine's, and not the plugin's."""
        self._job: list[Callable[[], T]] = [partial(contextvars.copy_context().run, function)]
        self._results: list[T] = []
        self._errors: list[BaseException] = []
        self._running = threading.Lock()
        self._running.acquire()
        self._lock = threading.Lock()
        self._in_engine = self._abandoned = self._returned = False
        self._asked: set[Hashable] = set()
        self._runner = _runner()
        self._runner.calls.put(self)

    def wait(self, seconds: float) -> bool:
        """Whether it returned within that time. After True, do not wait again."""
        return self._running.acquire(timeout=seconds)

    def result(self) -> T:
        _idle.append(self._runner)
        if self._errors:
            raise self._errors.pop()  # Kept nowhere, since its traceback holds this object and the pixels.
        return self._results.pop()

    def abandon(self) -> None:
        """Interrupt it, though never in the engine's code, whose state other calls share."""
        with self._lock:
            self._abandoned = True
            if not (self._returned or self._in_engine):
                thread = ctypes.c_ulong(self._runner.ident or 0)
                ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(SystemExit))
        self._runner.calls.put(None)

    @property
    def stuck(self) -> bool:
        """After `abandon`: whether its thread is still there."""
        return self._runner.is_alive()

    def cpu_seconds(self) -> float:
        """All that its thread has used. Only Linux tells."""
        if sys.platform == "linux" and self._runner.clock is not None:
            with suppress(OSError):  # The thread has ended.
                return time.clock_gettime(self._runner.clock)
        return 0.0

    def place(self) -> str:
        """Where in the code it is, from the innermost place outwards."""
        frame = sys._current_frames().get(self._runner.ident or 0)
        places = traceback.extract_stack(frame, _PLACES) if frame else []
        return ", from ".join(f"{each.filename}:{each.lineno} in {each.name}" for each in reversed(places))

    def _run(self) -> None:
        _current.call = self
        try:
            self._results.append(self._job.pop()())
        except BaseException as error:
            if not self._abandoned:
                self._errors.append(error)
        _current.call = None
        with self._lock:
            self._returned = True
        self._running.release()


@contextmanager
def in_engine(work: Hashable) -> Iterator[None]:
    """Marks what the engine does for a plugin, such as loading and running a network.

    Only the first time of each `work` in a call is excused, or a plugin could loop over it for ever.
    """
    call = _current.call
    if call is None or call._in_engine:
        yield
        return
    with call._lock:
        call._in_engine, call.excused = True, work not in call._asked
    call._asked.add(work)
    try:
        yield
    finally:
        with call._lock:
            call._in_engine = call.excused = False
        if call._abandoned:
            raise SystemExit


class _Runner(threading.Thread):
    """A daemon, so that one which is stuck does not keep the process from ending."""

    def __init__(self) -> None:
        super().__init__(name="facewire-plugin", daemon=True)
        self.calls: queue.SimpleQueue[Call[Any] | None] = queue.SimpleQueue()
        self.clock: int | None = None
        self.start()

    def run(self) -> None:
        if sys.platform == "linux":
            self.clock = time.pthread_getcpuclockid(threading.get_ident())
        while call := self.calls.get():
            call._run()
            del call


def _runner() -> _Runner:
    with suppress(IndexError):
        while True:
            if (runner := _idle.pop()).is_alive():  # A forked process has none of its parent's threads.
                return runner
    return _Runner()

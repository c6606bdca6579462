"""The pool that runs frames and calls."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

from facewire.errors import FacewireError, Reason

T = TypeVar("T")

_MOST_ASIDE = 512


class Workers(Executor):
    """Runs `count` jobs at a time, in the order given. A job that has long to wait gives up its place."""

    def __init__(self, count: int) -> None:
        self._own = threading.local()
        self._threads = ThreadPoolExecutor(count + _MOST_ASIDE, "facewire", partial(_claim, self._own))
        self._jobs: deque[tuple[Future[Any], Callable[[], Any]]] = deque()
        self._lock = threading.Lock()
        self._places = count
        self._aside = 0
        self._closed = False

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        future: Future[T] = Future()
        with self._lock:
            if self._closed:
                raise FacewireError(Reason.UNAVAILABLE, "The engine is closed.")
            self._jobs.append((future, partial(fn, *args, **kwargs)))
            self._fill_place()
        return future

    @contextmanager
    def aside(self) -> Iterator[None]:
        """Let another job run while this one is inside. On a thread that is no worker it does nothing."""
        if not hasattr(self._own, "worker"):
            yield
            return
        with self._lock:
            if self._aside == _MOST_ASIDE:
                raise FacewireError(Reason.UNAVAILABLE, "Too many searches are waiting for a fit. Try again.")
            self._aside, self._places = self._aside + 1, self._places + 1
            self._fill_place()
        try:
            yield
        finally:
            with self._lock:
                self._aside, self._places = self._aside - 1, self._places - 1

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        with self._lock:
            self._closed = True
        self._threads.shutdown(wait)

    def _fill_place(self) -> None:
        if self._jobs and self._places > 0 and not self._closed:
            self._threads.submit(self._work)
            self._places -= 1

    def _work(self) -> None:
        while self._run_next():
            pass

    def _run_next(self) -> bool:
        with self._lock:
            if not self._jobs or self._places < 0:
                self._places += 1
                return False
            future, job = self._jobs.popleft()
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(job())
            except BaseException as error:
                future.set_exception(error)
                del future, job  # The traceback holds this frame, and would make a cycle round the pixels.
        return True


def _claim(own: threading.local) -> None:
    own.worker = True

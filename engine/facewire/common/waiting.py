"""Lets a call or a frame wait for something slow, with no thread.

Whoever schedules it runs it through `attempt`. If that raises `Deferred`, it is attempted again from its
start once the wait is over, so `wait` must come before anything that cannot be done twice.
"""

import copy
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager

from facewire.errors import FacewireError

type Outcome = Future[FacewireError | None]
"""Of work that many may wait for. Its result is the error, if it failed."""

type Blocking = Callable[[], AbstractContextManager[None]]
"""For a wait that cannot be deferred. Inside it, a thread gives up its place among the workers."""

now = time.perf_counter


class Deferred(Exception):
    """A `long` wait may take hours. Any other is no more than a queue."""

    def __init__(self, until: Outcome, long: bool) -> None:
        self.until, self.long = until, long


def pending() -> Outcome:
    """An outcome that no waiter can cancel."""
    outcome: Outcome = Future()
    outcome.set_running_or_notify_cancel()
    return outcome


class _Attempt(threading.local):
    arrived: float | None = None


_attempt = _Attempt()


def attempt[**P, T](arrived: float, call: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Run `call` for a request that had arrived by the time `arrived`, which is from `now`."""
    _attempt.arrived = arrived
    try:
        return call(*args, **kwargs)
    finally:
        _attempt.arrived = None


def arrived() -> float:
    """The answer to this thread's request must reflect every change that was acknowledged by this time."""
    return _attempt.arrived or now()


def wait(outcome: Outcome, long: bool = True) -> None:
    """Defer the attempt. Outside one, the caller's own thread waits."""
    if _attempt.arrived:
        raise Deferred(outcome, long)
    check(outcome)


def check(outcome: Outcome) -> None:
    """Wait on this thread, and raise any error."""
    if error := outcome.result():
        raise copy.copy(error)  # A shared one's traceback would keep every waiter's pixels alive.

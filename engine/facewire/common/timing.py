"""Times each stage of the pipeline. Without an observer, no clock is read."""

import functools
import time
from collections.abc import Callable
from contextvars import ContextVar
from typing import Literal

Stage = Literal["decode", "detect", "track", "embed", "recognize", "analyze", "search"]


_inner: ContextVar[list[float] | None] = ContextVar("inner", default=None)
"""The seconds of each step inside the current one. A plugin's thread gets its caller's."""
_observer: Callable[[Stage, float], None] | None = None


def observe(observer: Callable[[Stage, float], None]) -> None:
    """From now on, tell `observer` the seconds that each step takes, on the thread that took it."""
    global _observer
    _observer = observer


def timed[**P, T](stage: Stage) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Stages are lazy and so run inside each other. Each is charged only the time that is its own."""

    def decorate(step: Callable[P, T]) -> Callable[P, T]:
        @functools.wraps(step)
        def run(*args: P.args, **kwargs: P.kwargs) -> T:
            if _observer is None:
                return step(*args, **kwargs)
            inner: list[float] = []
            outer, token, start = _inner.get(), _inner.set(inner), time.perf_counter()
            try:
                return step(*args, **kwargs)
            finally:
                seconds = time.perf_counter() - start
                _inner.reset(token)
                if outer is not None:
                    outer.append(seconds)
                _observer(stage, max(seconds - sum(inner), 0))

        return run

    return decorate

"""Calls a kernel from the quicker of two depths of the C stack.

OpenVINO's kernels spill vector registers to the stack without aligning them. At about one depth in forty a
spill straddles two pages, and the whole network takes up to half as long again. A thread reaches the kernel
at the same depth every time, so an unlucky one would always be slow.
"""

import time
from collections.abc import Callable

_TRY_BOTH_EVERY = 32
_FIRST_TRIES = 8


class QuickerDepth:
    """For one thread at a time, and calls that should all take equally long."""

    def __init__(self) -> None:
        self._seconds = [0.0, 0.0]
        self._calls = 0

    @property
    def seconds(self) -> float:
        return min(self._seconds)

    def __call__(self, kernel: Callable[[], object]) -> None:
        """Few calls are timed, since reading a thread's clock can lose it the core while it holds the GIL."""
        self._calls += 1
        if self._calls > _FIRST_TRIES and self._calls % _TRY_BOTH_EVERY > 1:
            _call(kernel, deeper=self._seconds[1] < self._seconds[0])
            return
        deeper, start = self._calls % 2 == 1, time.thread_time()
        _call(kernel, deeper)
        taken, usual = time.thread_time() - start, self._seconds[deeper]
        # A fall is believed at once and a rise slowly, since interruptions only add time.
        self._seconds[deeper] = usual + (taken - usual) / 4 if 0 < usual < taken else taken


def _call(kernel: Callable[[], object], deeper: bool) -> None:
    if deeper:
        next(map(lambda call: call(), [kernel]))  # noqa: C417  `map` calls from C.
    else:
        kernel()

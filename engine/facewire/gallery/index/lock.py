"""A readers-writer lock."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class ReadWriteLock:
    """A writer that waits keeps new readers out, so a stream of searches cannot hold off a `forget`."""

    def __init__(self) -> None:
        self._gate = threading.Lock()
        self._left = threading.Condition()
        self._readers = 0

    @contextmanager
    def shared(self) -> Iterator[None]:
        with self._gate, self._left:
            self._readers += 1
        try:
            yield
        finally:
            with self._left:
                self._readers -= 1
                self._left.notify()

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        with self._gate:
            with self._left:
                self._left.wait_for(lambda: not self._readers)
            yield

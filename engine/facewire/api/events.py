"""A subscription to a collection's events."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import Self

from facewire.types import Event


class Events(Iterator[Event]):
    """Has every event from the moment that it is made. `close`, from any thread, ends it.

    After a break, `events(collection, after=cursor)` goes on from where this one was.
    """

    def __init__(
        self, pages: Iterator[tuple[list[Event], str]], cancel: Callable[[], object], after: str | None
    ) -> None:
        self._pages = pages
        self._cancel = cancel
        self._closed = False
        first, end = next(pages)
        self._waiting = deque(first)
        self.cursor = after or end

    def __next__(self) -> Event:
        """Waits for one."""
        while not (self._waiting or self._closed):
            self._waiting.extend(next(self._pages)[0])
        if self._closed:
            raise StopIteration
        event = self._waiting.popleft()
        self.cursor = event.id or self.cursor
        return event

    def close(self) -> None:
        self._closed = True
        self._cancel()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

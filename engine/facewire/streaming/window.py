"""Backpressure: the window of frames that a session, a client and a camera's buffer each keep."""

from collections import deque


class FrameWindow[T]:
    """Frames are `waiting` until there is room for them `in_flight`, where at most `size` await results.

    In a `live` window a new frame replaces the one that waits. Any other is `full` while one waits, and its
    source must pause. It never blocks, and its owner does the locking.
    """

    def __init__(self, size: int, live: bool) -> None:
        self.size = size
        self.waiting: deque[T] = deque(maxlen=1 if live else None)
        self.in_flight: deque[T] = deque()
        self._live = live

    def __len__(self) -> int:
        return len(self.waiting) + len(self.in_flight)

    @property
    def full(self) -> bool:
        return not self._live and bool(self.waiting)

    @property
    def can_start(self) -> bool:
        return bool(self.waiting) and len(self.in_flight) < self.size

    def add(self, frame: T) -> None:
        self.waiting.append(frame)

    def start(self) -> T:
        """Put the next frame in flight. Only if `can_start`."""
        self.in_flight.append(frame := self.waiting.popleft())
        return frame

    def finish(self, dropped: int = 0) -> T:
        """Remove the frame that the next result is about, and the `dropped` before it, which got none."""
        for _ in range(dropped):
            self.in_flight.popleft()
        return self.in_flight.popleft()

    def rewind(self) -> None:
        """The frames in flight will get no results. They wait again or, if live, are dropped as stale."""
        if not self._live:
            self.waiting.extendleft(reversed(self.in_flight))
        self.in_flight.clear()

    def clear(self) -> None:
        self.waiting.clear()
        self.in_flight.clear()

"""A video's time, from its frames' timestamps or from counting them."""

import math

FRAME_MS = 100
"""What a frame counts for if it has no timestamp, or one that is no later than the last."""

_LONGEST_STEP = 3600  # Seconds.


class Clock:
    def __init__(self) -> None:
        self._now = 0.0
        self._last: float | None = None

    def jumps(self, timestamp: float | None, seconds: float) -> bool:
        """Whether the next frame is more than that from the last, in either direction."""
        return timestamp is not None and self._last is not None and abs(timestamp - self._last) > seconds

    def tick(self, timestamp: float | None) -> int:
        """The time of the next frame, in milliseconds. It only goes forward."""
        step = math.nan if timestamp is None or self._last is None else timestamp - self._last
        self._now += 1000 * min(step, _LONGEST_STEP) if step > 0 else FRAME_MS
        self._last = timestamp
        return round(self._now)

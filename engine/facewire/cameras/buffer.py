"""The frames between a decoder and their results. It holds only a few, whichever side is slower."""

import threading
from collections.abc import Generator, Iterator
from contextlib import closing

from facewire.cameras.frames import TimedFrame
from facewire.streaming.window import FrameWindow

_WINDOW, _LIVE_WINDOW = 12, 4


class FrameBuffer:
    """Reads `frames` on a thread of its own. A file is slowed; a camera's newest frame replaces its last.

    A frame is kept until it is answered, so that it can be drawn on, or sent again to a server that was lost.
    `failure` is what `frames` raised, if anything.
    """

    def __init__(self, frames: Generator[TimedFrame], live: bool) -> None:
        self._window = FrameWindow[TimedFrame](_LIVE_WINDOW if live else _WINDOW, live)
        self._generation = 0
        self._ended = False
        self._changed = threading.Condition()
        self.failure: Exception | None = None
        self._reader = threading.Thread(
            target=self._read, args=(frames,), name="facewire-decode", daemon=True
        )
        self._reader.start()

    @property
    def awaiting_results(self) -> bool:
        """Whether the engine has something to answer: a frame, or the stream's end."""
        return bool(self._window.in_flight) or self._ended

    @property
    def ready(self) -> bool:
        return bool(self._window.waiting) or self.awaiting_results

    @property
    def exhausted(self) -> bool:
        with self._changed:
            return self._ended and not self._window

    def send(self) -> Iterator[TimedFrame]:
        """The frames for a new stream, from the first that is unanswered. Any earlier iterator ends."""
        with self._changed:
            self._generation += 1
            self._window.rewind()
            self._changed.notify_all()
            generation = self._generation
        return iter(lambda: self._next(generation), None)

    def answered(self, dropped: int) -> TimedFrame:
        """The frame that the next result is about, which comes after `dropped` others."""
        with self._changed:
            self._changed.notify_all()
            return self._window.finish(dropped)

    def stop(self) -> None:
        """No more frames are sent. Those that have been can still be answered."""
        with self._changed:
            self._ended = True
            self._generation += 1
            self._changed.notify_all()

    def close(self) -> None:
        self.stop()
        self._reader.join(1)  # It may be waiting for a silent camera, which cannot be interrupted.

    def _next(self, generation: int) -> TimedFrame | None:
        with self._changed:
            self._changed.wait_for(
                lambda: (
                    generation != self._generation
                    or (self._window.can_start if self._window.waiting else self._ended)
                )
            )
            if generation != self._generation or not self._window.waiting:
                return None
            self._changed.notify_all()
            return self._window.start()

    def _read(self, frames: Generator[TimedFrame]) -> None:
        try:
            with closing(frames):
                for frame in frames:
                    with self._changed:
                        self._changed.wait_for(lambda: self._ended or not self._window.full)
                        if self._ended:
                            return
                        self._window.add(frame)
                        self._changed.notify_all()
        except Exception as error:
            self.failure = error
        finally:
            with self._changed:
                self._ended = True
                self._changed.notify_all()

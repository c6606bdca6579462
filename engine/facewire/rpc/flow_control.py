"""A client's send window, which keeps a stream's frames from running far ahead of their results.

gRPC alone would buffer thousands of small frames, or of results that the caller is slow to read.
"""

import queue
import threading
from collections.abc import Iterator

from facewire.api import Frames
from facewire.streaming.window import FrameWindow
from facewire.types import FrameResult, Payload

_WINDOW, _LIVE_WINDOW = 64, 6

type _Frame = tuple[Payload, float | None]


class SendWindow:
    """Pauses the source while the window is full. It drops nothing, so a count of the frames is enough."""

    def __init__(self, frames: Frames) -> None:
        self._frames = frames
        self._room = threading.Semaphore(_WINDOW)

    def __iter__(self) -> Iterator[_Frame]:
        for frame in self._frames:
            yield frame
            self._room.acquire()

    def answered(self, result: FrameResult) -> FrameResult:
        self._room.release()
        return result

    def close(self) -> None:
        self._room.release()


class LiveSendWindow:
    """Keeps reading the source, and sends its newest frame whenever there is room."""

    def __init__(self, frames: Frames) -> None:
        self._frames = frames
        self._sending: queue.SimpleQueue[_Frame | None] = queue.SimpleQueue()
        self._window = FrameWindow[int](_LIVE_WINDOW, live=True)  # Of indices: a sent frame is not kept.
        self._newest: _Frame | None = None
        self._last_answered = -1
        self._ended = False
        self._lock = threading.Lock()

    def __iter__(self) -> Iterator[_Frame]:
        threading.Thread(target=self._read, name="facewire-feed", daemon=True).start()
        return iter(self._sending.get, None)

    def answered(self, result: FrameResult) -> FrameResult:
        """The server numbers only the frames that it was sent, and may have dropped some of those too."""
        with self._lock:
            if result.final:
                result.index = self._last_answered + 1
                return result
            result.index = self._window.finish(result.dropped)
            result.dropped, self._last_answered = result.index - self._last_answered - 1, result.index
            self._send()
        return result

    def close(self) -> None:
        with self._lock:
            self._window.waiting.clear()
            self._newest, self._ended = None, True
            self._send()

    def _read(self) -> None:
        for index, frame in enumerate(self._frames):
            with self._lock:
                if self._ended:
                    return
                self._window.add(index)
                self._newest = frame
                self._send()
        with self._lock:
            self._ended = True
            self._send()

    def _send(self) -> None:
        if self._window.can_start:
            self._window.start()
            self._sending.put(self._newest)
            self._newest = None
        if self._ended and not self._window.waiting:
            self._sending.put(None)

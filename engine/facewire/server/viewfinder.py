"""What can be seen of one of the server's cameras: its state, and on request its next frame."""

import threading
from collections.abc import Sequence
from concurrent.futures import Future
from typing import TYPE_CHECKING

from facewire.types import Face

if TYPE_CHECKING:
    from facewire.cameras.frames import TimedFrame

type Shot = tuple[TimedFrame, Sequence[Face]]


class Viewfinder:
    """It keeps no frame and encodes none, so it costs nothing while nobody looks. It never has the URL.

    `state` is "connecting" or a `SourceState`, and `cause` says why the camera is not being watched.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self.state = "connecting"
        self.cause: str | None = None
        self.frames = 0
        self._waiting: set[Future[Shot]] = set()
        self._lock = threading.Lock()

    def next_shot(self) -> Future[Shot]:
        """Cancel it to stop waiting."""
        shot: Future[Shot] = Future()
        shot.add_done_callback(self._forget)
        with self._lock:
            self._waiting.add(shot)
        return shot

    def write(self, frame: TimedFrame, faces: Sequence[Face], _: object) -> None:
        self.frames += 1
        with self._lock:
            waiting = list(self._waiting)
        for shot in waiting:
            if shot.set_running_or_notify_cancel():
                shot.set_result((frame, faces))

    def close(self) -> None:
        """It outlasts each connection to the camera."""

    def _forget(self, shot: Future[Shot]) -> None:
        with self._lock:
            self._waiting.discard(shot)

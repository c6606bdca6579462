"""One stream to the engine, which can be abandoned when the user stops or a server times out."""

import math
import queue
import re
import threading
import time
from collections.abc import Callable, Generator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import cv2

from facewire.api import Api, Results
from facewire.cameras.buffer import FrameBuffer
from facewire.cameras.frames import TimedFrame
from facewire.cameras.sources import Source
from facewire.errors import FacewireError, Reason
from facewire.imaging import decoding
from facewire.settings import MAX_NAME_LENGTH
from facewire.types import Frame, FrameResult, RawImage

POLL_SECONDS = 0.1
"""The interval for checking conditions that cannot be waited on."""

_STOP_SECONDS = 3  # How long the engine is given to end its visits when the user stops.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]|^\s+$")


@dataclass(frozen=True)
class Streamer:
    """`connect` is called for each stream, so that none inherits a dead connection.

    `options` are those of `Api.stream`. A server that has not answered for `timeout` seconds is lost.
    """

    connect: Callable[[], AbstractContextManager[Api]]
    options: Mapping[str, Any]
    jpeg: bool
    timeout: float | None

    def results(
        self, buffer: FrameBuffer, source: Source, start: float, linger: float, stop: threading.Event
    ) -> Generator[tuple[TimedFrame | None, FrameResult]]:
        """The frames' times count from `start`. The final result has no frame."""
        frames = (
            Frame(_jpeg(frame.image) if self.jpeg else frame.image, start + frame.time)
            for frame in buffer.send()
        )
        received: queue.SimpleQueue[FrameResult | Exception | None] = queue.SimpleQueue()
        with self.connect() as api:
            results = api.stream(
                frames,
                video=True,
                live=source.live,
                source=_UNPRINTABLE.sub("?", source.name[:MAX_NAME_LENGTH]),
                linger=linger,
                final_result=True,
                **self.options,
            )
            threading.Thread(target=_forward, args=(results, received.put), daemon=True).start()
            last_heard, deadline = time.monotonic(), math.inf
            while time.monotonic() < deadline:
                if stop.is_set() and deadline == math.inf:
                    buffer.stop()
                    deadline = time.monotonic() + _STOP_SECONDS
                try:
                    result = received.get(timeout=POLL_SECONDS)
                except queue.Empty:
                    if not buffer.awaiting_results:
                        last_heard = time.monotonic()
                    elif self.timeout and time.monotonic() - last_heard > self.timeout:
                        message = f"The server was silent for {self.timeout:g} s."
                        raise FacewireError(Reason.DEADLINE_EXCEEDED, message) from None
                    continue
                if result is None:
                    return
                if isinstance(result, Exception):
                    raise result
                yield None if result.final else buffer.answered(result.dropped), result
                last_heard = time.monotonic()


def _forward(results: Results, put: Callable[[FrameResult | Exception | None], None]) -> None:
    try:
        for result in results:
            put(result)
        put(None)
    except Exception as error:
        put(error)


def _jpeg(image: RawImage) -> bytes:
    return cv2.imencode(".jpg", decoding.decode(image).reduced(), [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes()

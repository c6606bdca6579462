"""The cameras that the operator has named, watched in the server's own process."""

import logging
import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, nullcontext
from typing import Any

from facewire import settings
from facewire.cameras import sources, watcher
from facewire.cameras.events import SourceEvent
from facewire.cameras.sources import Source
from facewire.cameras.streamer import Streamer
from facewire.common import checks
from facewire.engine import Engine
from facewire.errors import Reason
from facewire.server import metrics
from facewire.server.viewfinder import Viewfinder

log = logging.getLogger(__name__)

_RESTART_SECONDS = 10
# Other reasons' messages may name a person.
_ABOUT_THE_CAMERA = (Reason.UNAVAILABLE, Reason.UNAUTHENTICATED, Reason.UNSUPPORTED, Reason.BAD_IMAGE)
_LEVELS = {"lost": logging.WARNING, "skipped": logging.WARNING, "failed": logging.ERROR}


def parse(arguments: Sequence[str]) -> list[Source]:
    """Each is `NAME=URL`."""
    cameras = sources.parse(arguments)
    for camera in cameras:
        checks.name(camera.name, "camera")
        if not (camera.live or os.path.lexists(camera.location)):
            raise checks.invalid(f"The camera {camera.name} is neither a URL nor a file.")
    return cameras


@contextmanager
def watching(
    engine: Engine, cameras: Sequence[Source], options: Mapping[str, Any], linger: float
) -> Iterator[list[Viewfinder]]:
    """`options` are those of `stream`. At the end, the visits that are under way are closed."""
    streamer = Streamer(lambda: nullcontext(engine), options, jpeg=False, timeout=None)
    watches = [_Watch(camera, streamer, linger) for camera in cameras]
    try:
        yield [watch.view for watch in watches]
    finally:
        for watch in watches:
            watch.stop()
        for watch in watches:
            watch.thread.join()


class _Watch:
    """Nobody is there to start it again, so it does that itself after a failure."""

    def __init__(self, camera: Source, streamer: Streamer, linger: float) -> None:
        self._camera, self._streamer, self._linger = camera, streamer, linger
        self._stop, self._stop_attempt = threading.Event(), threading.Event()
        self.view = Viewfinder(camera.name)
        self._up = metrics.CAMERA_UP.labels(camera.name)
        self._last: tuple[str, Reason | None] | None = None
        self.thread = threading.Thread(target=self._run, name="facewire-camera", daemon=True)
        self.thread.start()

    def stop(self) -> None:
        self._stop.set()
        self._stop_attempt.set()

    def _run(self) -> None:
        while not self._stop.is_set():
            timeout = settings.CAMERA_TIMEOUT_SECONDS
            config = watcher.WatchConfig(self._streamer, self._linger, timeout, self._stop_attempt)
            with closing(watcher.watch([self._camera], [self.view], config)) as events:
                for _, event in events:
                    if isinstance(event, SourceEvent):
                        self._report(event)
            # A camera may lock an account whose password is tried again and again.
            if not self._camera.live or self._last == ("failed", Reason.UNAUTHENTICATED):
                return
            self._stop_attempt = threading.Event()
            self._stop.wait(_RESTART_SECONDS)

    def _report(self, event: SourceEvent) -> None:
        error = event.error
        if event.event != "skipped":
            self._up.set(event.event == "watching")
            self.view.state, self.view.cause = event.event, None
            if error:
                self.view.cause = error.message if error.reason in _ABOUT_THE_CAMERA else error.reason
        if self._last == (state := (event.event, error.reason if error else None)):
            return
        self._last, fields = state, {"camera": self._camera.name}
        if error:
            fields["reason"] = error.reason
            if error.reason in _ABOUT_THE_CAMERA:
                fields["cause"] = error.message
        message = "Camera skipped a frame" if event.event == "skipped" else f"Camera {event.event}"
        log.log(_LEVELS.get(event.event, logging.INFO), message, extra={"fields": fields})

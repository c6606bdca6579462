"""Watches each source to its end, and reconnects to lost cameras and servers."""

import queue
import threading
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Literal, Protocol

import av

from facewire.cameras import video_decoding
from facewire.cameras.buffer import FrameBuffer
from facewire.cameras.events import Event, SourceEvent, SourceState
from facewire.cameras.frames import TimedFrame
from facewire.cameras.presence import Presence
from facewire.cameras.sources import Source
from facewire.cameras.streamer import POLL_SECONDS, Streamer
from facewire.errors import PICTURE_REASONS, FacewireError, Reason, public
from facewire.types import Face, FrameResult

_MIN_BACKOFF, _MAX_BACKOFF = 0.25, 8.0  # Seconds.
_FRAME_ERRORS = (*PICTURE_REASONS, Reason.PLUGIN_FAILED, Reason.STORE_FAILED, Reason.INTERNAL)


class Recording(Protocol):
    """Is given each frame that was analysed, with its faces and the numbers of their visits."""

    def write(self, frame: TimedFrame, faces: Sequence[Face], visits: Sequence[int | None], /) -> None: ...

    def close(self) -> None: ...


@dataclass(frozen=True)
class WatchConfig:
    """What all sources share. `linger` and `timeout` are in seconds; setting `stop` ends the watch."""

    streamer: Streamer
    linger: float
    timeout: float
    stop: threading.Event


def watch(
    sources: Sequence[Source], recordings: Sequence[Recording | None], config: WatchConfig
) -> Generator[tuple[Source, Event]]:
    """Every source's events, as they happen. Each source's last is `ended`, `stopped` or `failed`."""
    events: queue.SimpleQueue[tuple[Source, Event]] = queue.SimpleQueue()

    def report(source: Source, event: Event) -> None:
        events.put((source, event))

    threads = [
        threading.Thread(target=_Watcher(source, recording, config, partial(report, source)).run, daemon=True)
        for source, recording in zip(sources, recordings, strict=True)
    ]
    for thread in threads:
        thread.start()
    try:
        while any(thread.is_alive() for thread in threads) or not events.empty():
            try:
                yield events.get(timeout=POLL_SECONDS)
            except queue.Empty:
                continue
    finally:
        config.stop.set()
        for thread in threads:
            thread.join()


class _Watcher:
    def __init__(
        self,
        source: Source,
        recording: Recording | None,
        config: WatchConfig,
        report: Callable[[Event], None],
    ) -> None:
        self._source = source
        self._recording = recording
        self._config = config
        self._report = report
        self._start = 0 if source.live else round(time.time()) if source.start is None else source.start
        self._visits = Presence(self._start, config.linger, report)
        self._frames, self._time = 0, 0.0
        self._watching = False
        self._backoff = _MIN_BACKOFF
        self._reported: set[tuple[str, str]] = set()

    def run(self) -> None:
        state: Literal["ended", "stopped", "failed"]
        try:
            with closing(self._recording) if self._recording else nullcontext():
                self._watch()
            state, failure = "stopped" if self._config.stop.is_set() else "ended", None
        except (OSError, av.FFmpegError) as error:
            # Decoding explains its own errors, so this is from writing: a video, or the gallery's folder.
            state, failure = "failed", FacewireError(Reason.INTERNAL, str(error))
        except Exception as error:
            state, failure = "failed", public(error)
        self._visits.end(state)
        self._report_state(state, failure)

    def _watch(self) -> None:
        source, stop = self._source, self._config.stop
        while not stop.is_set():
            frames = video_decoding.frames(source, self._config.timeout, self._damaged)
            with closing(FrameBuffer(frames, source.live)) as buffer:
                self._analyse(buffer)
            failure = buffer.failure
            if stop.is_set() or failure is None:
                return
            if not (isinstance(failure, FacewireError) and failure.reason == Reason.UNAVAILABLE):
                raise failure
            self._lost("camera", failure)

    def _analyse(self, buffer: FrameBuffer) -> None:
        """Until the buffer has no more, however many streams that takes."""
        live, stop = self._source.live, self._config.stop
        # A bad file should not wait for the models, nor a bad option for a camera that is off.
        while not (live or buffer.ready or stop.is_set()):
            stop.wait(POLL_SECONDS / 10)
        while not stop.is_set() and (live or not buffer.exhausted):
            try:
                return self._stream(buffer)
            except FacewireError as error:
                if not self._retryable(error):
                    raise
                if stop.is_set():
                    break
                self._lost("server", error)
        return None

    def _retryable(self, error: FacewireError) -> bool:
        """A file does not wait for a server that has never answered, whose address is likely wrong."""
        if error.reason == Reason.UNAVAILABLE:
            return self._source.live or self._frames > 0
        return error.reason in (Reason.DEADLINE_EXCEEDED, Reason.RESOURCE_EXHAUSTED)

    def _stream(self, buffer: FrameBuffer) -> None:
        self._visits.new_stream()
        config = self._config
        results = config.streamer.results(buffer, self._source, self._start, config.linger, config.stop)
        with closing(results):
            for frame, result in results:
                if frame:
                    self._handle(frame, result)
                else:
                    self._visits.stream_ended(result)

    def _handle(self, frame: TimedFrame, result: FrameResult) -> None:
        if result.error and result.error.reason not in _FRAME_ERRORS:
            raise result.error
        self._time = frame.time
        if not self._watching:
            self._watching, self._backoff = True, _MIN_BACKOFF
            self._reported -= {("lost", "camera"), ("lost", "server")}
            self._report_state("watching")
        if result.error:
            self._report_once("skipped", result.error.reason, result.error)
        else:
            self._frames += 1
            self._visits.update(frame.time, result)
        if self._recording:
            self._recording.write(frame, result.faces, [*map(self._visits.number, result.faces)])

    def _damaged(self) -> None:
        if not self._source.live:  # A camera that is joined between two key frames always seems damaged.
            error = FacewireError(Reason.BAD_IMAGE, "Part of the video is damaged or missing.")
            self._report_once("skipped", "damage", error)

    def _lost(self, what: str, error: FacewireError) -> None:
        self._watching = False
        if self._source.live:
            self._visits.end("lost")
        self._report_once("lost", what, error)
        self._config.stop.wait(self._backoff)
        self._backoff = min(2 * self._backoff, _MAX_BACKOFF)

    def _report_once(self, event: SourceState, kind: str, error: FacewireError) -> None:
        """Each kind of error is reported once, and a lost connection once for each outage."""
        if (event, kind) not in self._reported:
            self._reported.add((event, kind))
            self._report_state(event, error)

    def _report_state(self, event: SourceState, error: FacewireError | None = None) -> None:
        self._report(
            SourceEvent(event, time.time() if self._source.live else self._time, self._frames, error)
        )

"""One video stream's visits: from its tracks, to its results and to whoever else is told."""

import copy
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Protocol

from facewire.common import checks, waiting
from facewire.gallery import enrolment
from facewire.recognition.encoder import Encoder
from facewire.recognition.faces import FrameFaces
from facewire.store.visits.writing import RENEW_SECONDS
from facewire.tracking.tracks import Track
from facewire.types import Cause, Event, Face, FrameResult, Visit, VisitOptions
from facewire.visits.builder import VisitBuilder
from facewire.visits.sightings import Look, Shot, Sighting

_PAUSE_SECONDS = 5  # After this long without a frame, or the linger if that is longer, everyone has left.


class Recording(Protocol):
    """Stores one stream's visits, without making it wait."""

    def report(self, event: Event, shot: Shot | None, stored: Callable[[Event], None]) -> None: ...

    def renew(self, visit: Visit, shot: Shot | None) -> None: ...

    def flush(self) -> waiting.Outcome: ...


class StreamVisits:
    """An event is given to the `recording`, or without one to `publish`.

    It goes out with the next result: in a recorded stream, the next after it is in the store.
    """

    def __init__(
        self,
        options: VisitOptions,
        encoder: Encoder,
        publish: Callable[[Event], None] | None,
        recording: Recording | None,
    ) -> None:
        self._builder = VisitBuilder(options.source, options.linger, self._report)
        self.pause = max(options.linger, _PAUSE_SECONDS)
        self._encoder = encoder
        self._publish = publish
        self._recording = recording
        self._tracks: dict[int, Sighting] = {}
        self._ready: deque[Event] = deque()
        self._date = self._renewed = 0.0
        self._ended = False
        self._lock = threading.Lock()  # A stream may be closed while a worker has its frame.

    def update(self, result: FrameResult, now: int, tracks: Sequence[Track], embedded: FrameFaces) -> None:
        """Takes the track of each of the result's faces, and the faces that this frame `embedded`."""
        date = result.timestamp
        if date is None or not 0 <= date < checks.MAX_DATE:
            if date is not None and self._recording:
                raise checks.invalid("A recorded frame's timestamp must be in seconds since 1970.")
            date = time.time()
        paused, self._date = abs(date - self._date) > self.pause, date
        if paused:
            self._tracks.clear()
        sightings = [self._sighting(*each, embedded) for each in zip(result.faces, tracks, strict=True)]
        for ended in result.ended_tracks:
            self._tracks.pop(ended, None)
        with self._lock:
            if self._ended:
                return
            if paused:
                self._builder.end("gone")
            self._builder.update(now / 1000, date, sightings)
            if self._recording and time.monotonic() > self._renewed + RENEW_SECONDS:
                self._renewed = time.monotonic()
                for visit, best in self._builder.under_way():
                    self._recording.renew(visit, best)
        if self._ready:
            result.events = self.take_events()

    def take_events(self) -> list[Event]:
        return [self._ready.popleft() for _ in range(len(self._ready))]

    def end(self, cause: Cause) -> waiting.Outcome | None:
        """Everyone leaves. Returns what to wait for until that is stored."""
        with self._lock:
            if self._ended:
                return None
            self._ended = True
            self._builder.end(cause)
        return self._recording.flush() if self._recording else None

    def _sighting(self, face: Face, track: Track, embedded: FrameFaces) -> Sighting:
        """A track that has lost its name or standing, or started afresh, may be another: it keeps no shot."""
        before, standing = self._tracks.get(track.id), track.probe.verdict.standing
        if before and (before.face.person not in (None, face.person) or before.standing != standing):
            before = None
        if before and before.look.views is track.views:
            look, shot = before.look, before.shot
        else:
            look, view = Look(track.views, self._encoder), track.views[-1]
            shot = before.shot if before and len(track.views) > 1 else None
            if self._recording and not (shot and shot.quality >= view.weight):
                shot = Shot(enrolment.to_crop(embedded.only([track.face])), view.vector, view.weight)
        self._tracks[track.id] = sighting = Sighting(face, look, shot, standing)
        return sighting

    def _report(self, event: Event, shot: Shot | None) -> None:
        if self._recording:
            self._recording.report(event, shot, self._ready.append)
            return
        self._ready.append(event)
        if self._publish:
            self._publish(copy.deepcopy(event))

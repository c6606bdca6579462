"""Who is in front of one source. The engine's visits last one stream, and a source may take several."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace

from facewire.cameras.events import VisitEvent, WatchCause
from facewire.settings import NAME_WAIT_SECONDS
from facewire.types import Box, Event, Face, FrameResult


@dataclass(eq=False)
class _Present:
    """`latest` is kept up to date, so that it can be the departure if the engine never reports one."""

    arrived: float
    latest: VisitEvent


class Presence:
    """Passes the engine's events on, with the source's own times, which count from `start`, and numbers."""

    def __init__(self, start: float, linger: float, report: Callable[[VisitEvent], None]) -> None:
        self._start = start
        self._linger = linger
        self._report = report
        self._present: dict[int, _Present] = {}  # By the present stream's number.
        self._carried: dict[_Present, VisitEvent] = {}  # From a stream that broke, as they were then.
        self._last: list[Event] = []
        self._numbers = itertools.count(1)

    def update(self, time: float, result: FrameResult) -> None:
        for event in result.events:
            self._pass_on(event)
        for face in result.faces:
            if present := self._present.get(face.visit) if face.visit else self._awaited(time, face):
                present.latest = replace(present.latest, time=time, box=face.box, attributes=face.attributes)
        for present in list(self._carried):
            if time - present.latest.time > self._linger + NAME_WAIT_SECONDS:
                del self._carried[present]
                self._leave(present, "gone")

    def number(self, face: Face) -> int | None:
        """None until the face's visit is reported."""
        present = self._present.get(face.visit or 0)
        return present.latest.visit if present else None

    def new_stream(self) -> None:
        """Whoever arrives in it where and as they were goes on with their visit."""
        self._carried = {each: each.latest for each in (*self._carried, *self._present.values())}
        self._present = {}

    def stream_ended(self, final: FrameResult) -> None:
        """Its last events wait for `end`, which knows why it ended."""
        self._last = final.events

    def end(self, cause: WatchCause) -> None:
        for event in self._last:
            self._pass_on(event, cause)
        for present in (*self._carried, *self._present.values()):
            self._leave(present, cause)
        self._present, self._carried, self._last = {}, {}, []

    def _pass_on(self, event: Event, ending: WatchCause | None = None) -> None:
        time, visit = round(event.time.timestamp() - self._start, 6), event.visit
        step = VisitEvent(event.kind, time, 0, visit.person, event.labels, event.box, visit.attributes, 0)
        if event.kind == "arrived":
            for carried, last in self._carried.items():
                if self._continues(last, time, step.person, step.box):
                    del self._carried[carried]
                    self._present[event.number] = carried
                    return
            self._present[event.number] = _Present(time, replace(step, visit=next(self._numbers)))
        present = self._present[event.number]
        present.latest = replace(step, visit=present.latest.visit, duration=round(time - present.arrived, 3))
        if event.cause:
            self._leave(
                self._present.pop(event.number), "gone" if event.cause == "gone" else ending or event.cause
            )
        else:
            self._report(present.latest)

    def _awaited(self, time: float, face: Face) -> _Present | None:
        """A new stream is slow to report a stranger, and may break again before it does."""
        going_on = (each for each in self._carried if self._continues(each.latest, time, None, face.box))
        return max(going_on, key=lambda each: each.latest.box.shared_area(face.box), default=None)

    def _continues(self, last: VisitEvent, time: float, person: str | None, box: Box) -> bool:
        same = last.person == person and bool(person or last.box.shared_area(box))
        return same and time - last.time <= self._linger

    def _leave(self, present: _Present, cause: WatchCause) -> None:
        duration = round(present.latest.time - present.arrived, 3)
        self._report(replace(present.latest, event="left", duration=duration, cause=cause))

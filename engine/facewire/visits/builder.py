"""From tracks to visits. A track breaks when a head turns or is hidden, and its name may come late."""

import itertools
import math
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from facewire.recognition.gatekeeping import Standing
from facewire.settings import NAME_WAIT_SECONDS
from facewire.types import Box, Cause, Event, EventKind, Visit
from facewire.visits.sightings import Shot, Sighting

_MIN_VISIT_SECONDS = 0.25  # A face with no name that is gone sooner is not reported.
_MIN_REFUSED_SECONDS = 0.75  # A shorter refusal beside somebody known is taken for a poor view of them.


@dataclass(eq=False, slots=True)
class _Visit:
    """`first`, `last` and `missed` are on the stream's clock; `arrived` and `left` are since 1970."""

    arrival: Box
    first: float
    arrived: float
    seen: Sighting
    last: float = 0
    left: float = -math.inf
    track: int | None = None
    missed: float = math.inf
    """The time of the frame after the last that showed it."""
    id: str = field(default_factory=lambda: secrets.token_hex(12))
    number: int | None = None
    """None until it is reported."""
    doubtful: bool = False
    """It may be only a poor view of somebody known, so it is not reported unless it lasts."""
    score: float | None = None
    best: Shot | None = None
    judged: Sighting | None = None
    """The latest that the gatekeepers passed or refused. With no gatekeeper, every face passes."""

    @property
    def person(self) -> str | None:
        return self.seen.face.person

    @property
    def standing(self) -> Standing:
        return self.judged.standing if self.judged else "undecided"

    def admits(self, standing: Standing) -> bool:
        """A person and a photo of them look alike, but never share a visit."""
        return {self.standing, standing} != {"passed", "refused"}

    def offer(self, sighting: Sighting, shot: Shot | None) -> None:
        """Its picture and attributes are from frames of its own standing."""
        if sighting.standing != "undecided":
            self.best, self.judged = self.best if sighting.standing == self.standing else None, sighting
        if (
            shot
            and sighting.standing == self.standing
            and (not self.best or shot.quality > self.best.quality)
        ):
            self.best = shot


class VisitBuilder:
    """Calls `report` at each arrival and departure. Someone has left once unseen for `linger` seconds."""

    def __init__(self, source: str, linger: float, report: Callable[[Event, Shot | None], None]) -> None:
        self._source = source
        self._linger = linger
        self._report = report
        self._open: list[_Visit] = []
        self._numbers = itertools.count(1)

    def update(self, now: float, date: float, sightings: Sequence[Sighting]) -> None:
        """Takes a frame's faces, and gives each the number of its visit once that is reported."""
        seen = [self._assign(now, date, sighting) for sighting in sightings]
        if len(seen) < len(self._open):
            self._flag_doubtful(seen)
            for visit in [visit for visit in self._open if visit not in seen]:
                visit.missed = min(visit.missed, now)
                if now - visit.last > self._linger:
                    self._close(visit, "gone")
        for visit in seen:
            going_on = visit if visit.number else self._resumed(visit)
            if going_on is None and self._settled(visit):
                self._arrive(visit)
            visit.seen.face.visit = (going_on or visit).number

    def under_way(self) -> list[tuple[Visit, Shot | None]]:
        return [(self._public(visit, True), visit.best) for visit in self._open if visit.number]

    def end(self, cause: Cause) -> None:
        for visit in list(self._open):
            self._close(visit, cause)

    def _assign(self, now: float, date: float, sighting: Sighting) -> _Visit:
        """A name decides the visit, so a face that loses its name never goes on under it."""
        face, known, stranger = sighting.face, None, None
        for visit in self._open:
            person = visit.seen.face.person
            if visit.track == face.track_id:
                visit.track, stranger = None, None if person else visit
            if person and person == face.person:
                known = visit
        if stranger and stranger.number and not stranger.admits(sighting.standing):
            stranger = None
        if known and stranger and stranger.number is None:
            self._open.remove(stranger)
        visit = known or stranger or _Visit(face.box, now, date, sighting)
        if not (known or stranger):
            self._open.append(visit)
        visit.seen, visit.last, visit.track, visit.missed = sighting, now, face.track_id, math.inf
        visit.left = max(visit.left, date)
        visit.offer(sighting, sighting.shot)
        if face.person and face.candidates:
            visit.score = max(face.candidates[0].score, -math.inf if visit.score is None else visit.score)
        if face.person and visit is stranger and visit.number:
            self._emit("named", visit, visit.left, face.box)
        return visit

    def _missing_before(self, visit: _Visit) -> list[_Visit]:
        return [other for other in self._open if other.last < visit.first]

    def _resumed(self, new: _Visit) -> _Visit | None:
        """Join a face with no name to the visit of a missing stranger whom it resembles."""
        strangers = [] if new.person else [old for old in self._missing_before(new) if not old.person]
        strangers = [old for old in strangers if old.admits(new.standing)]
        old = max(strangers, key=lambda old: old.seen.look.lead(new.seen.look), default=None)
        if old is None or old.seen.look.lead(new.seen.look) < 0:
            return None
        old.seen, old.last, old.track, old.missed = new.seen, new.last, new.track, new.missed
        old.left = max(old.left, new.left)
        old.offer(new.judged or new.seen, new.best)
        self._open.remove(new)
        return old

    def _settled(self, visit: _Visit) -> bool:
        """A face with no name also waits while it may be somebody known who has just gone missing.

        One that is refused does not wait, since it may be a photo of them.
        """
        return bool(visit.person) or (
            visit.last - visit.first >= NAME_WAIT_SECONDS
            and (
                visit.standing == "refused" or not any(other.person for other in self._missing_before(visit))
            )
        )

    def _arrive(self, visit: _Visit) -> None:
        visit.number = next(self._numbers)
        self._emit("arrived", visit, visit.arrived, visit.arrival)

    def _close(self, visit: _Visit, cause: Cause) -> None:
        self._open.remove(visit)
        length = visit.missed - visit.first
        evident = not visit.doubtful or (visit.standing == "refused" and length >= _MIN_REFUSED_SECONDS)
        if visit.number is None and length >= _MIN_VISIT_SECONDS and evident:
            self._arrive(visit)
        if visit.number:
            self._emit("left", visit, visit.left, visit.seen.face.box, cause)

    def _flag_doubtful(self, seen: list[_Visit]) -> None:
        known = [visit for visit in self._open if visit.person]
        fresh = [visit for visit in self._open if visit.number is None and not visit.person]
        for visit, other in itertools.product(fresh, known):
            if (visit in seen) != (other in seen) and visit.seen.look.lead(other.seen.look, cosine=True) >= 0:
                visit.doubtful = True

    def _emit(
        self, kind: EventKind, visit: _Visit, date: float, box: Box, cause: Cause | None = None
    ) -> None:
        assert visit.number is not None
        labels = next((dict(c.labels) for c in visit.seen.face.candidates if c.person == visit.person), {})
        public = self._public(visit, kind != "left")
        event = Event(kind, datetime.fromtimestamp(date, UTC), public, visit.number, labels, box, cause)
        self._report(event, visit.best)

    def _public(self, visit: _Visit, ongoing: bool) -> Visit:
        arrived, left = (datetime.fromtimestamp(date, UTC) for date in (visit.arrived, visit.left))
        said = dict((visit.judged or visit.seen).face.attributes)
        return Visit(visit.id, self._source, visit.person, None, arrived, left, visit.score, said, ongoing)

"""Tracks: how one starts, which face continues it, when it is due to be embedded, and how it ends.

Nearness alone is never trusted. A face keeps its track without being embedded only while its pixels go on
resembling those of the last frame and of the last embedded view. Otherwise its embedding decides.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from facewire.common.timing import timed
from facewire.detection.detections import Detection
from facewire.imaging import alignment
from facewire.imaging.picture import Picture
from facewire.recognition import quality
from facewire.recognition.gatekeeping import Evidence
from facewire.recognition.identify import Probe
from facewire.recognition.thresholds import MOST_ATTEMPTS
from facewire.tracking.appearance import Appearance
from facewire.tracking.following import SeenFace
from facewire.tracking.views import View

PATIENCE_MS = 1000
"""A track ends when its face has been missing for longer than this."""

_CONFIRM_MS, _CONFIRM_DOUBT_MS = 3000, 600  # Until a face is embedded again, whatever its pixels do.
_BETTER = 1.3  # A view of this many times the best one's quality is worth embedding.
_CAUTION_IF_NAMED = 0.4  # A name must not linger on a face that is changing.
_VIEWS = 5
_LONGEST_UNWATCHED_MS = 2000  # Between two frames whose evidence is weighed together.
_NEARNESS = 0.02  # What a face width of distance takes off a cosine, between tracks that are both alike.


@dataclass(eq=False)
class Track:
    """Times are the stream's, in milliseconds."""

    id: int
    probe: Probe
    face: Detection
    appearance: Appearance
    viewed: Appearance
    """The appearance of the latest view."""
    views: list[View] = field(default_factory=list)
    """The best ones, and then the latest."""
    attempts: int = 0
    best_bound: float = 0
    """The most that its views' size and pose allowed their quality to be."""
    view_at: int = 0
    seen_at: int = 0
    missing: bool = False
    in_doubt: bool = False
    """Its latest view is unlike those before, so the face may be turning into another."""
    evidence: list[Evidence] = field(default_factory=list)
    """From the gatekeepers, for the latest frames that showed the face without a break."""
    examined_at: int = 0

    def add_evidence(self, evidence: Evidence, most: int) -> None:
        """Of the frame in which it was last seen."""
        earlier = self.evidence if self.seen_at - self.examined_at <= _LONGEST_UNWATCHED_MS else []
        self.evidence, self.examined_at = [*earlier, evidence][-most:], self.seen_at

    def contradicts(self, view: View) -> bool:
        return any(view.contradicts(own) for own in self.views)

    def add(self, view: View, now: int) -> None:
        """A name that is in doubt is judged by the new view alone."""
        best = sorted(self.views, key=lambda own: -own.weight)[: _VIEWS - 1]
        afresh, was_in_doubt = self.attempts > 0 and not best, self.in_doubt
        self.in_doubt = afresh or any(view.nearly_contradicts(own) for own in best)
        self.view_at = now
        self.best_bound = max(self.best_bound, quality.upper_bound(self.face))
        self.views = [view] if was_in_doubt and self.probe.named else [*best, view]
        self.viewed, self.attempts = self.appearance, self.attempts + 1

    def replace_views(self, view: View) -> None:
        """With one of the frame in which it was last seen."""
        self.views, self.best_bound = [], 0
        self.add(view, self.seen_at)

    def start_afresh(self, view: View) -> None:
        """Keep the id, and nothing else: the face must earn a name by itself, at the strictest threshold."""
        self.views, self.best_bound, self.probe = [], 0, Probe(self.face, view.observation)
        self.attempts, self.evidence = max(self.attempts, MOST_ATTEMPTS), []


class Association(NamedTuple):
    """A frame's faces, the tracks that some plainly continue, and which faces are due to be embedded."""

    now: int
    faces: list[Detection]
    appearances: list[Appearance]
    tracks: dict[int, Track]
    due: list[int]

    @property
    def due_faces(self) -> list[Detection]:
        return [self.faces[i] for i in self.due]


class _Pairing(NamedTuple):
    similarity: float
    face: int
    track: Track


class Tracker:
    def __init__(self) -> None:
        self._tracks: list[Track] = []
        self._ids = itertools.count(1)

    @timed("track")
    def associate(self, picture: Picture, seen: Sequence[SeenFace], now: int) -> Association:
        """The first half of a frame. It changes nothing, so a frame may still fail after it."""
        faces, appearances = [each.detection for each in seen], [each.appearance for each in seen]
        tracks = self._unbroken(picture, faces, appearances)
        due = [
            i
            for i, face in enumerate(faces)
            if i not in tracks or _due(tracks[i], picture, face, appearances[i], now)
        ]
        return Association(now, faces, appearances, tracks, due)

    @timed("track")
    def update(self, association: Association, due_views: Sequence[View]) -> tuple[list[Track], list[int]]:
        """Given a view of each face that was due: a track for each face, and the ids that ended."""
        now, faces, appearances, tracks, due = association
        views = dict(zip(due, due_views, strict=True))
        tracks = {
            i: track for i, track in tracks.items() if i not in views or not track.contradicts(views[i])
        }
        for i, track in tracks.items():
            if i in views and not any(views[i].rejoins(own, in_place=True) for own in track.views):
                track.start_afresh(views[i])
        tracks |= self._rejoined({i: view for i, view in views.items() if i not in tracks}, tracks, faces)

        for track in self._tracks:
            track.missing = True
        for i, (face, appearance) in enumerate(zip(faces, appearances, strict=True)):
            if i not in tracks:
                tracks[i] = Track(
                    next(self._ids), Probe(face, views[i].observation), face, appearance, appearance
                )
                self._tracks.append(tracks[i])
            track = tracks[i]
            track.face, track.appearance, track.seen_at, track.missing = face, appearance, now, False
            if i in views:
                track.add(views[i], now)
        ended = [track.id for track in self._tracks if now - track.seen_at > PATIENCE_MS]
        self._tracks = [track for track in self._tracks if track.id not in ended]
        return [tracks[i] for i in range(len(faces))], ended

    def end_all(self) -> list[int]:
        ended, self._tracks = self._tracks, []
        return [track.id for track in ended]

    def _unbroken(
        self, picture: Picture, faces: list[Detection], appearances: list[Appearance]
    ) -> dict[int, Track]:
        """The faces that plainly carry on from the last frame."""
        present = {track.appearance: track for track in self._tracks if not track.missing}
        moved = {i: present.pop(each) for i, each in enumerate(appearances) if each in present}
        return moved | _best_first(
            [
                _Pairing(similarity, i, track)
                for (i, face), track in itertools.product(enumerate(faces), present.values())
                if i not in moved
                and _distance(face, track.face) < 1
                and (similarity := track.appearance.continued_by(picture, appearances[i]))
            ]
        )

    def _rejoined(
        self, views: dict[int, View], taken: dict[int, Track], faces: list[Detection]
    ) -> dict[int, Track]:
        """The faces that their embeddings give back to a track. Of two that look alike, the nearer wins."""
        pairings = []
        for (i, view), track in itertools.product(views.items(), self._tracks):
            if track not in taken.values() and not track.contradicts(view):
                distance = _distance(faces[i], track.face)
                if any(view.rejoins(own, in_place=distance < 1) for own in track.views):
                    pairings.append(
                        _Pairing(max(map(view.cosine, track.views)) - _NEARNESS * distance, i, track)
                    )
        rejoined = _best_first(pairings)
        for i, track in rejoined.items():
            if track.missing or _distance(faces[i], track.face) >= 1:  # It may be a photo of the same person.
                track.evidence = []
            if not any(views[i].beyond_doubt(own) for own in track.views):
                track.start_afresh(views[i])
        return rejoined


def _best_first(pairings: list[_Pairing]) -> dict[int, Track]:
    chosen: dict[int, Track] = {}
    for _, face, track in sorted(pairings, key=lambda pairing: -pairing.similarity):
        if face not in chosen and track not in chosen.values():
            chosen[face] = track
    return chosen


def _due(track: Track, picture: Picture, face: Detection, appearance: Appearance, now: int) -> bool:
    """A face just detected has the best landmarks. Only a name in doubt cannot wait for them."""
    doubted = track.in_doubt and track.probe.named
    if doubted and not track.viewed.still_shown(picture, alignment.points(face.landmarks)):
        return True
    return appearance is not track.appearance and (
        now >= track.view_at + (_CONFIRM_DOUBT_MS if doubted else _CONFIRM_MS)
        or quality.upper_bound(face) > _BETTER * track.best_bound
        or track.viewed.drifted_to(picture, appearance, _CAUTION_IF_NAMED if track.probe.named else 0)
    )


def _distance(a: Detection, b: Detection) -> float:
    """In face widths."""
    return math.dist(a.landmarks[2].tolist(), b.landmarks[2].tolist()) / min(a.width, b.width)

"""Finds the faces of one video's frames, at a small part of the cost of searching each frame."""

from __future__ import annotations

from typing import NamedTuple

from facewire import detect, yunet
from facewire.detect import Detection, Detector
from facewire.images import Picture
from facewire.motion import Changes
from facewire.types import Box
from facewire.yunet import Sighting

_SEARCH_EVERY = 3  # Frames.
_KEPT = 0.7  # A face that is followed may score lower than a new one must.
_MOST_HINTS = 8


class _Followed(NamedTuple):
    face: Sighting
    step: complex = 0j
    """How far it moved in the last frame."""


class Follower:
    """Each frame gets a look at each known face. Every third gets a search of whatever is new in it."""

    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self._changes = Changes()
        self._followed: list[_Followed] = []
        self._hints: list[Sighting] = []  # Nearly faces. A slight turn can make one a face.
        self._since_search = _SEARCH_EVERY

    def __call__(self, picture: Picture) -> list[Detection]:
        before = self._followed
        expected = [(face.moved(1, step), detect.upright(face)) for face, step in before]
        looks = self._detector.look(picture, expected) if before else []
        seen = [
            _Followed(face, face.centre - last.centre)
            for face, (last, _) in zip(looks, before, strict=True)
            if face and face.score >= _KEPT
        ]
        seen = [seen[i] for i in yunet.distinct([f for f, _ in seen], [f.score for f, _ in seen])]
        self._since_search += 1
        if len(seen) < len(before) or self._since_search >= _SEARCH_EVERY:
            lost = [last for last, _ in before if not any(_same_place(last, face) for face, _ in seen)]
            # A face that was only just lost often comes straight back.
            self._since_search = _SEARCH_EVERY - 1 if lost else 0
            seen += map(_Followed, self._search(picture, [face for face, _ in seen], lost))
        self._followed = seen
        return detect.placed((face for face, _ in seen), picture)

    def _search(self, picture: Picture, known: list[Sighting], lost: list[Sighting]) -> list[Sighting]:
        regions = self._changes.regions(picture, _boxes(known, picture), _boxes(lost, picture))
        hits = [hit for factor, region in regions for hit in self._detector.search(picture, factor, region)]
        hints = [hint for hint in self._hints if not any(_same_place(hint, face) for face, _ in hits)]
        looks = self._detector.look(picture, [(hint, 0) for hint in hints]) if hints else []
        nearly = [face for face in looks if face]
        hits += [detect.Hit(face, False) for face in nearly if face.score >= detect.PROMISING]
        found = self._detector.settle(picture, [hit for hit in hits if _apart(hit.face, known)])
        found = [face for face in found if _apart(face, known)]

        others = [*lost, *nearly, *(face for face, _ in hits if face.score >= yunet.LIKELY)]
        others = [face for face in others if _apart(face, known + found)]
        self._hints = [others[i] for i in yunet.distinct(others, [f.score for f in others])[:_MOST_HINTS]]
        return found


def _same_place(a: Sighting, b: Sighting) -> bool:
    return len(yunet.distinct([a, b], [1, 0.5])) == 1


def _apart(face: Sighting, others: list[Sighting]) -> bool:
    near = (other for other in others if abs(other.centre - face.centre) < other.height + face.height)
    return not any(_same_place(face, other) for other in near)


def _boxes(faces: list[Sighting], picture: Picture) -> list[Box]:
    return [face.box for face in detect.placed(faces, picture)]

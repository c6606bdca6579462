"""Finds the faces of one video's frames, at a small part of the cost of searching each frame."""

from typing import NamedTuple

from facewire.common.timing import timed
from facewire.detection import postprocessing, tiling
from facewire.detection.detections import Detection, to_detection
from facewire.detection.detector import Detector, Proposal
from facewire.detection.postprocessing import RawDetection
from facewire.detection.tiling import Tile
from facewire.imaging.picture import Picture
from facewire.tracking.appearance import Appearance
from facewire.tracking.motion import MotionDetector

_SEARCH_EVERY, _DETECT_EVERY = 3, 6  # Frames.
_MOST_NEAR_MISSES = 8
_WIDEST_IN_TILE = 48
_FALL = 0.05  # In score, from one frame to the next.


class NewFaceSearch:
    """Searches whatever is new in every third frame. It knows nothing of the faces, so it can run ahead."""

    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self._motion = MotionDetector()
        self._size = 0, 0
        self._wait = 0

    @timed("detect")
    def __call__(self, picture: Picture) -> list[Proposal] | None:
        """None for a frame that is not searched."""
        self._wait -= 1
        if self._wait > 0 and self._size == (picture.width, picture.height):
            return None
        self._wait, self._size = _SEARCH_EVERY, (picture.width, picture.height)
        tiles = self._motion.tiles(picture)
        return (
            self._detector.search(picture) if tiles is None else self._detector.search_tiles(picture, tiles)
        )


class SeenFace(NamedTuple):
    """A face that has only moved since the detector last saw it keeps the same `appearance` object."""

    detection: Detection
    appearance: Appearance


class _Followed(NamedTuple):
    face: RawDetection
    appearance: Appearance
    step: complex = 0j
    """How far it moved in the last frame."""
    shift: complex = 0j
    age: int = 0
    """How far it has moved since the detector last saw it, and in how many frames."""


class Follower:
    """Follows the known faces, and takes up those that `NewFaceSearch` proposes.

    A face that has only moved is found by its template. Any other is detected again, as all are now and then.
    """

    def __init__(self, detector: Detector, min_confidence: float | None = None) -> None:
        self._detector = detector
        self._refiner = detector.refiner
        self._levels = levels = detector.levels
        self._least = min_confidence or 0
        # A high `min_confidence` only hides faces, or each would be sought afresh in every search.
        self._lowered = min_confidence if min_confidence and min_confidence < levels.confirmed else None
        self._to_go_on = min(levels.tracked, min_confidence or 1)
        self._followed: list[_Followed] = []
        self._near_misses: list[RawDetection] = []  # A slight turn can make one a face.
        self._just_lost = False
        self._size: tuple[int, int] | None = None

    @timed("detect")
    def __call__(self, picture: Picture, proposals: list[Proposal] | None) -> list[SeenFace]:
        """The frame's faces, the most prominent first."""
        before, size = self._followed, (picture.width, picture.height)
        seen = {
            i: moved
            for i, each in enumerate(before)
            if size == self._size and (moved := _moved(each, picture))
        }
        changed = {i: each.face.moved(1, each.step) for i, each in enumerate(before) if i not in seen}
        for i, face in zip(changed, self._refine(picture, [*changed.values()]), strict=True):
            if face and face.score >= self._to_go_on:
                seen[i] = _detected(face, picture, face.centre - before[i].face.centre)
        faces = [each.face for each in seen.values()]
        kept = {list(seen)[i] for i in postprocessing.non_max_suppression(faces, [f.score for f in faces])}
        followed = [seen[i] for i in sorted(kept)]
        lost = [each.face for i, each in enumerate(before) if i not in kept]
        new = []
        if proposals is not None or lost or self._just_lost:
            new = self._others(picture, proposals or [], [each.face for each in followed], lost)
        if self._size is None and not new:  # A head that lies still is in no later search.
            new = self._detector.sideways(picture, []).faces
        # A new face is detected again in the next frame, since most false ones do not last.
        self._followed = followed + [_detected(face, picture)._replace(age=_DETECT_EVERY) for face in new]
        self._just_lost, self._size = bool(lost), size
        shown = [
            SeenFace(to_detection(each.face, picture), each.appearance)
            for each in self._followed
            if each.face.score >= self._least
        ]
        return sorted((f for f in shown if f.detection.prominence > 0), key=lambda f: -f.detection.prominence)

    def _refine(self, picture: Picture, expected: list[RawDetection]) -> list[RawDetection | None]:
        """One window a face, and more for a head that has rolled, which may show only as a lower score."""
        seen = self._refiner.once(picture, [(face, self._refiner.roll.next_turn(face)) for face in expected])
        rolled = {
            i: face or before._replace(score=0)
            for i, (before, face) in enumerate(zip(expected, seen, strict=True))
            if not face
            or face.score < min(before.score - _FALL, self._levels.clear)
            or self._refiner.roll.next_turn(face) != face.turn
        }
        again = self._refiner.until_upright(picture, [*rolled.values()])
        for i, (face, _) in zip(rolled, again, strict=True):
            seen[i] = face
        return seen

    def _starts(self, face: RawDetection) -> bool:
        """More is asked than in a photo, since a hand has many frames in which to look like a face."""
        small = face.width < postprocessing.SMALL
        return face.score >= (self._lowered or (self._levels.tracked if small else self._levels.confirmed))

    def _others(
        self, picture: Picture, proposals: list[Proposal], known: list[RawDetection], lost: list[RawDetection]
    ) -> list[RawDetection]:
        """The faces besides the `known` ones."""

        def settled(proposals: list[Proposal]) -> list[RawDetection]:
            new = [each for each in proposals if _apart(each.face, known)]
            found = self._detector.settle(picture, new, self._lowered)
            return [face for face in found if self._starts(face) and _apart(face, known)]

        places = [(miss, 0.0) for miss in self._near_misses if _apart(miss, [face for face, _ in proposals])]
        nearly = [face for face in self._refiner.once(picture, places) if face]
        proposals = proposals + self._detector.search_tiles(
            picture, [_around(face, picture) for face in lost]
        )
        found = settled(
            proposals
            + [
                Proposal(face, False)
                for face in nearly
                if face.score >= min(self._lowered or 1, self._levels.promising)
            ]
        )
        if sum(face.score >= self._levels.clear for face in lost) > len(found):  # A cut, or a jump.
            proposals = self._detector.search(picture)
            found += [face for face in settled(proposals) if _apart(face, found)]

        others = [*lost, *nearly, *(face for face, _ in proposals if face.score >= self._levels.candidate)]
        others = [face for face in others if _apart(face, known + found)]
        self._near_misses = [
            others[i]
            for i in postprocessing.non_max_suppression(others, [f.score for f in others])[:_MOST_NEAR_MISSES]
        ]
        return found


def _detected(face: RawDetection, picture: Picture, step: complex = 0j) -> _Followed:
    return _Followed(face, Appearance(picture, face.landmarks, face.width), step)


def _moved(before: _Followed, picture: Picture) -> _Followed | None:
    if before.age + 1 >= _DETECT_EVERY:
        return None
    shift = before.appearance.locate(picture, before.shift + before.step)
    if shift is None:
        return None
    step = shift - before.shift
    return _Followed(before.face.moved(1, step), before.appearance, step, shift, before.age + 1)


def _around(face: RawDetection, picture: Picture) -> Tile:
    """A tile that shows the face's surroundings."""
    factor = max(2 ** int(face.width / _WIDEST_IN_TILE).bit_length(), tiling.finest(picture))
    middle = face.centre / factor
    return tiling.tile_at(middle.real, middle.imag, factor, picture)


def _same_place(a: RawDetection, b: RawDetection) -> bool:
    return len(postprocessing.non_max_suppression([a, b], [1, 0.5])) == 1


def _apart(face: RawDetection, others: list[RawDetection]) -> bool:
    near = (other for other in others if abs(other.centre - face.centre) < other.height + face.height)
    return not any(_same_place(face, other) for other in near)

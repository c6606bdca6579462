"""Refinement: detecting a proposed face again in a window of its own, upright and at a good size."""

import cmath
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from facewire.detection import tiling
from facewire.detection.postprocessing import RawDetection
from facewire.detection.roll import RollCorrection
from facewire.imaging import alignment
from facewire.imaging.picture import Picture
from facewire.models.manifest import DetectorManifest
from facewire.types import Pixels

_WINDOW = 96
_WINDOW_FACE = 52
_ROUNDS = 3
_CLEARLY_BETTER = 0.03  # In score. A guessed roll must gain this much over the roll that the landmarks show.


class Refined(NamedTuple):
    face: RawDetection
    """The best view of it, which is the proposal itself if no window showed it well."""
    score: float
    """The best that any window gave."""


class Refiner:
    def __init__(self, run: Callable[[Pixels], list[list[RawDetection]]], manifest: DetectorManifest) -> None:
        self._run = run
        self._levels = manifest.confidence
        self._min_width = manifest.pose.min_width
        self.roll = RollCorrection(manifest.pose)

    def once(
        self, picture: Picture, places: Sequence[tuple[RawDetection, float]]
    ) -> list[RawDetection | None]:
        """What shows at each face's place, in a window that is turned by so many radians."""
        if not places:
            return []
        middle, finest = complex(_WINDOW, _WINDOW) / 2, tiling.finest(picture)
        squares = [_window(*place) for place in places]
        windows = np.stack([alignment.cut(picture, *square, _WINDOW, finest) for square in squares])
        answers = []
        for (centre, side), seen in zip(squares, self._run(windows), strict=True):
            face = next((face for face in seen if abs(face.centre - middle) < _WINDOW_FACE / 2), None)
            answers.append(face and face.moved(side / _WINDOW, centre - middle * side / _WINDOW))
        return answers

    def until_upright(self, picture: Picture, faces: Sequence[RawDetection]) -> list[Refined]:
        """Refine each face, and turn its window until it seems upright."""
        results = [Refined(face, 0) for face in faces]
        pending = {
            key: (face, [self.roll.next_turn(face), *self.guesses(picture, face)])
            for key, face in enumerate(faces)
        }
        for _ in range(_ROUNDS):
            windows, pending = pending, {}
            places = [(face, turn) for face, turns in windows.values() for turn in turns]
            seen = iter(self.once(picture, places))
            for key, (_, turns) in windows.items():
                if not (face := self._choose(*(next(seen) for _ in turns))):
                    continue
                best, score = results[key]
                good = face.score >= min(best.score, self._levels.promising)
                results[key] = Refined(face if good else best, max(score, face.score))
                if face.score >= self._levels.promising and (turn := self.roll.next_turn(face)) != face.turn:
                    pending[key] = face, [turn]
        return results

    def guesses(self, picture: Picture, face: RawDetection) -> list[float]:
        """The turns to try for a face whose low score is not explained by its size or the picture's edge."""
        x, y = face.centre.real, face.centre.imag
        inside = min(x, y, picture.width - x, picture.height - y) > 0.6 * face.width
        large = face.width >= self._min_width * tiling.finest(picture)
        return self.roll.guesses(face) if inside and large and face.score < self._levels.clear else []

    def _choose(self, expected: RawDetection | None, *guessed: RawDetection | None) -> RawDetection | None:
        needed = max(self._levels.confirmed_if_turned, expected.score + _CLEARLY_BETTER if expected else 0)
        better = (face for face in guessed if face and face.score >= needed)
        return max(better, key=lambda face: face.score, default=expected)


def _window(face: RawDetection, turn: float) -> tuple[complex, complex]:
    """The square that shows a face at a good size, going by its area, which a turned head keeps best."""
    return face.centre, cmath.rect(math.sqrt(face.width * face.height / 1.3) * _WINDOW / _WINDOW_FACE, turn)

"""A small template of a face, which tells without a network whether a later frame shows it, and where."""

from collections.abc import Sequence

import cv2
import numpy as np

from facewire.imaging import alignment
from facewire.imaging.picture import Picture
from facewire.types import Array

_SIZE, _SLACK = 24, 3
_INNER = np.s_[7:23, 4:20]  # From the brows to the chin.

# Correlations. Where there are two, they are for faces of the two `_WIDTHS`.
_WIDTHS = (12, 32)
_HEAD_UNCHANGED, _FEATURES_UNCHANGED = (0.85, 0.9), (0.7, 0.87)
_HEAD_CONTINUES, _FEATURES_CONTINUE = (0.7, 0.8), (0.45, 0.78)
_HEAD_LIKE_LAST_VIEW, _HEAD_STILL = (0.4, 0.65), (0.85, 0.96)


class Appearance:
    def __init__(self, picture: Picture, landmarks: Sequence[complex], width: float) -> None:
        self._centre, self._side = alignment.placement(landmarks)
        self._size = min(max((width - _WIDTHS[0]) / (_WIDTHS[1] - _WIDTHS[0]), 0), 1)
        self._detail = _detail(picture, self._centre, self._side)[_SLACK:-_SLACK, _SLACK:-_SLACK]

    def locate(self, picture: Picture, shift: complex) -> complex | None:
        """How far the face has moved, looking near `shift`. None if it has changed in any other way."""
        head, features, scores, (x, y) = self._match(picture, self._centre + shift)
        inside = 0 < x < 2 * _SLACK and 0 < y < 2 * _SLACK
        if not inside or head < self._level(_HEAD_UNCHANGED) or features < self._level(_FEATURES_UNCHANGED):
            return None
        peak = complex(x + _vertex(scores[y, x - 1 : x + 2]), y + _vertex(scores[y - 1 : y + 2, x]))
        return shift + (peak - complex(_SLACK, _SLACK)) * self._side / _SIZE

    def continued_by(self, picture: Picture, later: Appearance) -> float:
        """The correlation with a face that has just been detected, or 0 if that may be another face."""
        head, features, *_ = self._match(picture, later._centre)
        return (
            head
            if head >= later._level(_HEAD_CONTINUES) and features >= later._level(_FEATURES_CONTINUE)
            else 0
        )

    def drifted_to(self, picture: Picture, later: Appearance, caution: float) -> bool:
        """Whether the face has changed enough since this view to be embedded again.

        With a `caution` of 1, any change is enough.
        """
        usual, any_change = later._level(_HEAD_LIKE_LAST_VIEW), later._level(_HEAD_UNCHANGED)
        return self._match(picture, later._centre)[0] < usual + caution * (any_change - usual)

    def still_shown(self, picture: Picture, landmarks: Sequence[complex]) -> bool:
        """Whether the face with these landmarks has hardly changed since this view."""
        return self._match(picture, alignment.placement(landmarks)[0])[0] >= self._level(_HEAD_STILL)

    def _level(self, levels: tuple[float, float]) -> float:
        return levels[0] + self._size * (levels[1] - levels[0])

    def _match(self, picture: Picture, centre: complex) -> tuple[float, float, Array, Sequence[int]]:
        """How the head, and the features alone, correlate at the best shift; all the scores; that shift.

        The picture is cut at this face's size and roll.
        """
        there = _detail(picture, centre, self._side)
        scores = cv2.matchTemplate(there, self._detail, cv2.TM_CCORR_NORMED)
        _, head, _, (x, y) = cv2.minMaxLoc(scores)
        theirs, ours = there[y:, x:][_INNER].ravel(), self._detail[_INNER].ravel()
        features = float(theirs @ ours) / (float(theirs @ theirs) * float(ours @ ours) or 1) ** 0.5
        return head, features, scores, (x, y)


def _vertex(scores: Array) -> float:
    """Where the parabola through three scores peaks, from the middle one."""
    before, middle, after = scores.tolist()
    return float((before - after) / (2 * (before - 2 * middle + after) or 1))


def _kernel() -> Array:
    """A band-pass filter, which takes out noise and the shading that all faces share."""
    fine = np.pad(cv2.getGaussianKernel(3, 0.7).ravel(), 1)
    return np.asarray(np.outer(fine, fine) - 1 / 25, np.float32)


_BAND_PASS = _kernel()


def _detail(picture: Picture, centre: complex, side: complex) -> Array:
    size = _SIZE + 2 * _SLACK
    colour = alignment.cut(picture, centre, side * size / _SIZE, size)
    return cv2.filter2D(cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY), cv2.CV_32F, _BAND_PASS)

"""Detected faces as the rest of the engine sees them: in the picture's pixels, the most prominent first."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from facewire.detection.postprocessing import RawDetection
from facewire.imaging import alignment
from facewire.imaging.picture import Picture
from facewire.types import Box, Floats, Point

_FEATURES = 0.66  # Of an aligned crop's side.


@dataclass(frozen=True, slots=True)
class Detection:
    """A face's place. `width` is that of the whole face, where the picture's edge cuts `box`."""

    box: Box
    confidence: float
    landmarks: Floats
    width: float
    prominence: float
    in_view: float = 1
    """The share of its features that lie in the picture. A detector may fit `box` to what it sees of them."""

    @property
    def points(self) -> tuple[Point, ...]:
        return tuple(map(Point._make, self.landmarks.tolist()))


def whole_picture(picture: Picture) -> Detection:
    """A picture that is already a cropped face."""
    landmarks = alignment.TEMPLATE * np.array([picture.width, picture.height], np.float32)
    return Detection(Box(0, 0, picture.width, picture.height), 1.0, landmarks, picture.width, 1.0)


def in_picture(faces: Iterable[RawDetection], picture: Picture) -> list[Detection]:
    """Those that lie in the picture, the most prominent first."""
    found = (to_detection(face, picture) for face in faces)
    return sorted((face for face in found if face.prominence > 0), key=lambda face: -face.prominence)


def to_detection(face: RawDetection, picture: Picture) -> Detection:
    x, y = face.centre.real, face.centre.imag
    mouth = face.landmarks[3] + face.landmarks[4] - face.landmarks[0] - face.landmarks[1]
    across, down = (
        (face.height, face.width) if abs(mouth.real) > abs(mouth.imag) else (face.width, face.height)
    )
    left, right = (min(max(round(x + way * across), 0), picture.width) for way in (-0.5, 0.5))
    top, bottom = (min(max(round(y + way * down), 0), picture.height) for way in (-0.5, 0.5))
    box = Box(left, top, right - left, bottom - top)
    off_centre = math.hypot(x / picture.width - 0.5, y / picture.height - 0.5)
    prominence = math.sqrt(box.width * box.height) * math.exp(-4 * off_centre**2)
    landmarks = np.array(face.landmarks, np.complex64).view(np.float32).reshape(5, 2)
    return Detection(box, face.score, landmarks, face.width, prominence, _in_view(face, picture))


def _in_view(face: RawDetection, picture: Picture) -> float:
    middle, side = sum(face.landmarks) / 5, _FEATURES * abs(alignment.placement(face.landmarks)[1]) or 1
    return math.prod(
        min(max(0.5 + min(at, size - at) / side, 0), 1)
        for at, size in ((middle.real, picture.width), (middle.imag, picture.height))
    )

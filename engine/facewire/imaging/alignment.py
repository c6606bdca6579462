"""From landmarks to crops.

Coordinates are continuous: a picture's first pixel covers 0 to 1. Points are complex numbers here,
so that turning and scaling is one multiplication.
"""

from collections.abc import Sequence
from typing import cast

import cv2
import numpy as np

from facewire.imaging.picture import Picture
from facewire.types import Array, Floats, Pixels

VERSION = "1"
"""Part of every fingerprint. Change it when the same landmarks would give another crop."""

CROP_SIZE = 112

TEMPLATE: Floats = np.array(
    [[38.2946, 51.6963], [73.5318, 51.5014], [56.0252, 71.7366], [41.5493, 92.3655], [70.7299, 92.2041]],
    np.float32,
) / np.float32(CROP_SIZE)
"""Where ArcFace-style embedders expect the five landmarks, as shares of the crop's side."""

_MIDDLE = complex(*TEMPLATE.mean(axis=0))
_CENTRED = [complex(x, y) - _MIDDLE for x, y in TEMPLATE]


def points(landmarks: Floats) -> list[complex]:
    return [complex(x, y) for x, y in landmarks.tolist()]


def yaw(landmarks: Array) -> Array:
    """How far each head is turned, to either side."""
    return np.asarray(abs(signed_yaw(landmarks)))


def signed_yaw(landmarks: Array) -> Array:
    """For landmarks shaped (..., 5, 2): 0 for a frontal face, and more as it turns to the picture's right.

    It is not an angle: it is the nose's offset from midway between the eyes, as a share of their distance.
    """
    marks = landmarks[..., 0] + 1j * landmarks[..., 1]
    eyes, nose = marks[..., 1] - marks[..., 0], marks[..., 2] - marks[..., 0]
    tiny = np.finfo(landmarks.dtype).resolution  # In full profile, the eyes may coincide.
    return np.asarray((nose / (eyes + tiny)).real - 0.5)


def placement(landmarks: Sequence[complex]) -> tuple[complex, complex]:
    """The square of the picture that best puts five `landmarks` on the template, by least squares.

    Returns its centre, and its top side as a vector from left to right.
    """
    middle = sum(landmarks) / len(landmarks)
    spread = agreement = 0j
    for point, target in zip(landmarks, _CENTRED, strict=True):
        spread += abs(point - middle) ** 2
        agreement += (point - middle).conjugate() * target
    side = spread / agreement
    return middle + side * (0.5 + 0.5j - _MIDDLE), side


def cut(picture: Picture, centre: complex, side: complex, size: int, finest: int = 1) -> Pixels:
    """A square of the picture, `size` pixels a side, black where it reaches outside.

    It is sampled from the smallest reduction that has the detail, so large faces do not alias, but from
    none finer than `finest`.
    """
    factor = max(2 ** int(abs(side) / size).bit_length() // 2, finest)
    step = side / size / factor
    first = centre / factor + step * (1 - size) / 2 * (1 + 1j) - (0.5 + 0.5j)
    matrix: Array = np.array([[step.real, -step.imag, first.real], [step.imag, step.real, first.imag]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cast(Pixels, cv2.warpAffine(picture.reduced(factor), matrix, (size, size), flags=flags))


def crop(picture: Picture, landmarks: Floats, size: int = CROP_SIZE, margin: float = 0) -> Pixels:
    """The aligned face, with `margin` times its side added all round."""
    centre, side = placement(points(landmarks))
    return cut(picture, centre, side * (1 + 2 * margin), size)


def fit(picture: Picture, size: int, margin: float = 0) -> Pixels:
    """What `crop` gives for a picture that is already a cropped face."""
    border = round(size * margin / (1 + 2 * margin))
    face = resize(picture.reduced(), size - 2 * border, size - 2 * border)
    if border > 0:
        return np.pad(face, ((border, border), (border, border), (0, 0)))
    return face[-border : size - border, -border : size - border]


def resize(pixels: Pixels, width: int, height: int) -> Pixels:
    shrinking = width * height < pixels.shape[0] * pixels.shape[1]
    method = cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC
    return cast(Pixels, cv2.resize(pixels, (width, height), interpolation=method))


def to_rgb(crops: Pixels) -> Pixels:
    column = cv2.cvtColor(crops.reshape(-1, *crops.shape[2:]), cv2.COLOR_BGR2RGB)
    return np.asarray(column, np.uint8).reshape(crops.shape)

"""Augmentation, which makes clean, tightly cropped training faces look like those in ordinary photos."""

import cmath
from typing import cast

import cv2
import numpy as np

from facewire.imaging import alignment
from facewire.imaging.picture import Picture
from facewire.types import Array, Pixels


def jittered(
    crop: Pixels, centre: complex, side: float, size: int, random: np.random.Generator, amount: float = 1
) -> Pixels:
    """A square of `crop` in `size` pixels: moved, turned and scaled a little, and mirrored half the time."""
    x, y, zoom, turn = random.normal(0, (0.025 * side, 0.025 * side, 0.05, 0.06)) * amount
    top = side * cmath.exp(complex(zoom, turn))
    square = alignment.cut(Picture(crop), centre + complex(x, y), top, size)
    return cast(Pixels, cv2.flip(square, 1)) if random.random() < 0.5 else square


def coarse(face: Pixels, side: int, random: np.random.Generator, method: int = cv2.INTER_LINEAR) -> Pixels:
    """The face as if it had been `side` pixels wide, and perhaps a JPEG, before `method` enlarged it."""
    small: Array = cv2.resize(face, (side, side), interpolation=cv2.INTER_AREA)
    if random.random() < 0.4:
        jpeg = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(40, 95))])[1]
        small = cast(Pixels, cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
    return cast(Pixels, cv2.resize(small, face.shape[:2], interpolation=method))


def degraded(face: Pixels, random: np.random.Generator) -> Pixels:
    """`disturbed`, and sometimes `coarse` first."""
    if random.random() < 0.3:
        face = coarse(face, round(len(face) * random.uniform(0.15, 0.7)), random)
    return disturbed(face, random)


def disturbed(face: Pixels, random: np.random.Generator) -> Pixels:
    """Other light and colour, and perhaps grey, noise, a patch or a cut edge."""
    size = len(face)
    face = recoloured(face, random)
    if random.random() < 0.15:
        grain = random.standard_normal((size, size, 1), np.float32) * random.uniform(2, 9)
        face = (face + grain).clip(0, 255).astype(np.uint8)
    if random.random() < 0.25:
        (top, left), (height, width) = random.integers(size, size=2), random.integers(size // 8, size // 3, 2)
        face[top : top + height, left : left + width] = random.integers(256, size=3)
    if random.random() < 0.2:
        np.rot90(face, int(random.integers(4)))[: random.integers(1, size // 7)] = 0
    return face


def recoloured(pixels: Pixels, random: np.random.Generator) -> Pixels:
    """Saturation, tint, contrast and brightness, as one affine map of BGR."""
    saturation = 0 if random.random() < 0.2 else random.uniform(0.6, 1.3)
    mix = saturation * np.eye(3) + (1 - saturation) * np.array([0.114, 0.587, 0.299])
    contrast = random.uniform(0.65, 1.25)
    gains = contrast * random.normal(1, 0.04, (3, 1))
    matrix = np.hstack([gains * mix, np.full((3, 1), 128 * (1 - contrast) + random.normal(0, 16))])
    return cast(Pixels, cv2.transform(pixels, matrix))


def between(low: float, high: float, random: np.random.Generator) -> float:
    """Evenly on a scale of logarithms."""
    return float(low * (high / low) ** random.random())

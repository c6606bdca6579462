"""Makes a sharp face look as a small one does when it reaches the restorer."""

import cmath
import math
from typing import NamedTuple, cast

import cv2
import numpy as np

from facewire.imaging import alignment
from facewire.imaging.alignment import CROP_SIZE
from facewire.imaging.picture import Picture
from facewire.types import Pixels
from facewire_training.kit.augment import between

MARGIN = 0.25
SOURCE_SIZE = round(CROP_SIZE * (1 + 2 * MARGIN))

# How far the detector's crop of a 16-pixel face strays: across, down, in scale and in radians.
_LANDMARK_ERROR = np.array([0.016, 0.016, 0.04, 0.033])


class Example(NamedTuple):
    small: Pixels
    sharp: Pixels
    side: float
    """How many real pixels lie along the side of `small`."""


def example(source: Pixels, harsh: float, random: np.random.Generator) -> Example:
    """`source` is an aligned face with `MARGIN`. Both crops are 112×112, and show the same square.

    `harsh`, from 0 to 1, scales the share of faces that are more than merely shrunk.
    """
    if random.random() < 0.5:
        source = cast(Pixels, cv2.flip(source, 1))
    if random.random() < 0.08:
        source = cast(Pixels, cv2.cvtColor(cv2.cvtColor(source, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR))
    if random.random() < 0.5:
        contrast = random.uniform(0.6, 1.1)
        light = random.uniform(0, 128) * (1 - contrast)
        source = cast(Pixels, cv2.addWeighted(source, contrast, source, 0, light))
    if random.random() < 1 - 0.4 * harsh:
        return _cropped(Picture(source), harsh, random)
    return _far(Picture(source), random)


def _cropped(source: Picture, harsh: float, random: np.random.Generator) -> Example:
    """A face that someone else has cut out, and sends with `aligned=True`."""
    side = round(between(7.5, 16, random) if random.random() < 0.5 else between(7.5, 25, random))
    error = 0.3 if random.random() < 0.8 else 1.5
    sharp = alignment.cut(source, *_square(error, random), CROP_SIZE)
    small = (
        _through_camera(sharp, side, random)
        if random.random() < 0.4 * harsh
        else alignment.resize(sharp, side, side)
    )
    return Example(alignment.fit(Picture(small), CROP_SIZE), sharp, side)


def _far(source: Picture, random: np.random.Generator) -> Example:
    """A face in a scene, at any angle to the pixels, and cut out by the landmarks that it was found with."""
    middle = complex(SOURCE_SIZE, SOURCE_SIZE) / 2
    turn = cmath.rect(1, random.normal(0, 0.1))
    scene = alignment.cut(source, middle, SOURCE_SIZE * turn, SOURCE_SIZE)
    size = round(between(11, 35, random) * SOURCE_SIZE / CROP_SIZE)
    small = (
        _through_camera(scene, size, random) if random.random() < 0.7 else alignment.resize(scene, size, size)
    )
    centre, top = _square(min(math.sqrt(32 / size), 1.3), random)
    scale = size / SOURCE_SIZE
    crop = alignment.cut(
        Picture(small), (middle + (centre - middle) / turn) * scale, top / turn * scale, CROP_SIZE
    )
    return Example(crop, alignment.cut(source, centre, top, CROP_SIZE), abs(top) * scale)


def _square(error: float, random: np.random.Generator) -> tuple[complex, complex]:
    x, y, zoom, turn = random.normal(0, error * _LANDMARK_ERROR)
    centre = complex(SOURCE_SIZE, SOURCE_SIZE) / 2 + complex(x, y) * CROP_SIZE
    return centre, CROP_SIZE * cmath.exp(complex(zoom, turn))


def _through_camera(sharp: Pixels, size: int, random: np.random.Generator) -> Pixels:
    """Through a camera with few pixels: perhaps a soft lens, noise and JPEG."""
    if random.random() < 0.5:
        across, down = random.uniform(0.15, 0.7, 2) * len(sharp) / size
        sharp = cast(Pixels, cv2.GaussianBlur(sharp, (0, 0), across, sigmaY=down))
    small = alignment.resize(sharp, size, size)
    if random.random() < 0.4:
        grain = random.normal(0, random.uniform(1, 6), (size, size, random.choice([1, 3])))
        small = (small + grain).round().clip(0, 255).astype(np.uint8)
    if random.random() < 0.7:
        top, left = random.integers(16, size=2) * (size > 24)  # In a scene, the blocks fall anywhere.
        padded = np.pad(small, ((top, 0), (left, 0), (0, 0)), "edge")
        jpeg = cv2.imencode(".jpg", padded, [cv2.IMWRITE_JPEG_QUALITY, int(random.triangular(45, 95, 98))])[1]
        small = cast(Pixels, cv2.imdecode(jpeg, cv2.IMREAD_COLOR))[top:, left:]
    return small

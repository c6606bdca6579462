"""A shot: the part of a camera's frame round one face, cut from a source picture."""

import cmath
import math
from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np

from facewire.imaging import alignment
from facewire.imaging.picture import Picture
from facewire.types import Array, Pixels
from facewire_training.kit.augment import between

_REACH = 1.6  # From the face's centre to the shot's edge, in sides of the aligned crop.
_SIDES = (42, 150)  # In pixels. A larger face is reduced to within these before it is cropped.


@dataclass(frozen=True)
class Shot:
    """`centre` and `side` place the aligned crop in `pixels`, as `alignment.placement` gives them."""

    pixels: Pixels
    centre: complex
    side: complex

    def crops(self, size: int, *, margin: float) -> Pixels:
        """As `Faces.crops`."""
        return alignment.cut(Picture(self.pixels), self.centre, self.side * (1 + 2 * margin), size)[None]

    def mirrored_out(self, border: int) -> Shot:
        pixels = cv2.copyMakeBorder(self.pixels, border, border, border, border, cv2.BORDER_REFLECT_101)
        return Shot(cast(Pixels, pixels), self.centre + border * (1 + 1j), self.side)

    def misplaced(self, random: np.random.Generator) -> Shot:
        """As another detector might have placed the face."""
        x, y, zoom, turn = random.normal(0, (0.025, 0.025, 0.06, 0.04))
        centre = self.centre + self.side * complex(x, y)
        return Shot(self.pixels, centre, self.side * cmath.exp(complex(zoom, turn)))


def framed(source: Shot, random: np.random.Generator, extend: bool) -> Shot:
    """The face at some size, in a frame that may end close to it.

    With `extend`, a source that ends before the frame does is mirrored to fill it.
    """
    native = abs(source.side)
    side = random.uniform(95, _SIDES[1]) if random.random() < 0.6 else between(_SIDES[0], 110, random)
    side = min(side, native * (1.7 if random.random() < 0.15 else 1))
    near = random.random(4) < random.choice([0, 0.3, 0.9], p=[0.45, 0.4, 0.15])
    left, top, right, bottom = np.where(near, random.uniform(0.48, 1.3, 4), _REACH) * native
    x, y, (height, width) = source.centre.real, source.centre.imag, source.pixels.shape[:2]
    wanted = np.array([x - left, y - top, x + right, y + bottom]).round().astype(int)
    x0, y0, x1, y1 = held = wanted.clip(0, [width, height] * 2)
    pixels: Array = np.ascontiguousarray(source.pixels[y0:y1, x0:x1])
    if extend and min(height, width) > 1.25 * native:  # A bare face would only be tiled.
        (left, top, right, bottom), (x0, y0) = abs(wanted - held).tolist(), wanted[:2]
        pixels = cv2.copyMakeBorder(pixels, top, bottom, left, right, cv2.BORDER_REFLECT_101)
    scale = side / native
    reduced = Picture(pixels).reduced(2 ** max(math.floor(-math.log2(scale)), 0))
    size = round(pixels.shape[1] * scale), round(pixels.shape[0] * scale)
    pixels = cv2.resize(reduced, size, interpolation=cv2.INTER_CUBIC)
    shot = Shot(cast(Pixels, pixels), (source.centre - complex(x0, y0)) * scale, source.side * scale)
    return _flipped(shot) if random.random() < 0.5 else shot


def _flipped(shot: Shot) -> Shot:
    centre = shot.pixels.shape[1] - shot.centre.conjugate()
    return Shot(cast(Pixels, cv2.flip(shot.pixels, 1)), centre, shot.side.conjugate())


def slanted(shot: Shot, random: np.random.Generator, amount: float) -> Shot:
    """Seen from one side: stretched, sheared and in perspective about the face's centre."""
    x, y, (height, width) = shot.centre.real, shot.centre.imag, shot.pixels.shape[:2]
    slant = np.eye(3)
    slant[:2, :2] += random.normal(0, 0.06 * amount, (2, 2))
    slant[2, :2] = random.normal(0, 0.06 * amount / abs(shot.side), 2)
    shift = np.array([[1, 0, x], [0, 1, y], [0, 0, 1]])
    matrix = shift @ slant @ np.linalg.inv(shift)
    pixels = cv2.warpPerspective(shot.pixels, matrix, (width, height), borderMode=cv2.BORDER_REFLECT_101)
    return Shot(cast(Pixels, pixels), shot.centre, shot.side)

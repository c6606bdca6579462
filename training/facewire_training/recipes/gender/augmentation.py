"""Augmentation for the gender network, in training and in calibration."""

import math
from typing import cast

import cv2
import numpy as np

from facewire.imaging import alignment
from facewire.types import Pixels
from facewire_training.kit import augment
from facewire_training.recipes.gender.network import Shape

_TIGHT, _LOOSE = 0.14, 0.05
"""The shares shown as `aligned=True` faces often come: cut from forehead to chin, or with the whole head."""

_BLURRED = 0.25
_LEAST_DETAIL = 0.04

_FACE, _FACE_SIDE = 56 + 68j, 80  # From forehead to chin, in the embedder's crop.


def view(crop: Pixels, shape: Shape, random: np.random.Generator) -> tuple[Pixels, float]:
    """A random window for the network, and the detail that it has lost, from 0 to 1.

    `crop` is the embedder's crop, with or without a margin round it.
    """
    middle = alignment.CROP_SIZE / 2 * (1 + 1j)
    offset = complex(shape.left, shape.top) + shape.side / 2 * (1 + 1j) - middle
    centre, zoom, framing = len(crop) / 2 * (1 + 1j), 1.0, random.random()
    if framing < _TIGHT:
        centre, zoom = centre + _FACE - middle, _FACE_SIDE / alignment.CROP_SIZE * random.uniform(0.95, 1.15)
    elif framing < _TIGHT + _LOOSE:
        zoom = random.uniform(1.1, 1.5)
    window = augment.jittered(crop, centre + offset * zoom, shape.side * zoom, shape.side, random)
    lost = random.triangular(0.1, 0.3, 1) if random.random() < _BLURRED else 0.0
    return augment.disturbed(blurred(window, lost, random) if lost else window, random), lost


def blurred(window: Pixels, lost: float, random: np.random.Generator) -> Pixels:
    """Out of focus, or enlarged from few pixels. At `lost` = 1, about three pixels of detail are left."""
    detail = math.pow(_LEAST_DETAIL, lost)
    if random.random() < 0.35:
        return cast(Pixels, cv2.GaussianBlur(window, (0, 0), 0.5 / detail))
    method = int(random.choice([cv2.INTER_LINEAR, cv2.INTER_CUBIC]))
    return augment.coarse(window, round(len(window) * detail), random, method)


def non_face(side: int, random: np.random.Generator) -> Pixels:
    """Random blotches of any size and strength, from a plain colour to noise."""
    cells, channels = round(side ** random.random()), random.choice([1, 3])
    blotches = random.normal(0, 100 * random.random() ** 2, (cells, cells, channels))
    colour = random.uniform(0, 255) + random.normal(0, 20, 3)
    small = (blotches + colour).clip(0, 255).astype(np.uint8)
    return cast(Pixels, cv2.resize(small, (side, side), interpolation=cv2.INTER_CUBIC))

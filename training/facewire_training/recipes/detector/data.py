"""Squares cut from labelled pictures at any scale and tilt, and what each cell of the grids should say."""

import cmath
import math
from typing import cast

import cv2
import numpy as np

from facewire.imaging import alignment
from facewire.runtime.detector_output import STRIDES
from facewire.types import Array, Pixels
from facewire_training.kit import augment, drawing
from facewire_training.kit.augment import between
from facewire_training.kit.scenes import Sets
from facewire_training.recipes.detector.network import LANDMARKS, NUMBERS, OBJECT, PLACE, SIZE

WEIGHT = 0
"""Where a target has the weight of its cell's object loss, since the fit is not known ahead."""

_SMALLEST, _TOO_SMALL = 11, 9
_MOST_ENLARGED = 4.5
_SIDES = ((0, 42), (28, 116), (76, math.inf))  # The faces that each stride answers for.
_MIRRORED = [1, 0, 2, 4, 3]
_MASKED = 0.08  # The share of views whose largest faces wear drawn masks.


def view(sets: Sets, size: int, close: bool, random: np.random.Generator) -> tuple[Pixels, Array]:
    """A square and its faces. A `close` one is like the engine's second pass over a candidate."""
    picture, faces = sets.pick(random)
    turn = random.normal(0, 0.25 if random.random() < 0.3 else 0.06)
    if random.random() < 0.08:
        turn += random.choice([-1, 1, 2], p=[0.4, 0.4, 0.2]) * math.pi / 2
    # Most views are kept within the picture, since black teaches little.
    within = not close and random.random() < 0.85
    least = 0.85 * size / max(picture.width, picture.height) if within else 0
    if len(faces) and random.random() < 0.75:
        widths = faces["size"][:, 0]
        face = faces[random.choice(len(faces), p=widths / widths.sum(dtype=float))]
        width = between(40, 66, random) if close else between(_SMALLEST * size / 128, 1.05 * size, random)
        zoom = max(min(width / face["size"][0], _MOST_ENLARGED), least)
        reach = 0.1 if close else max(0.5 - 0.35 * face["size"][0] * zoom / size, 0.15)
        centre = face["centre"] + complex(*random.uniform(-reach, reach, 2)) * size / zoom
    else:
        zoom = max(between(0.3, _MOST_ENLARGED if close else 1.6, random), least)
        centre = complex(*random.uniform(0.15, 0.85, 2) * (picture.width, picture.height))
    if within:
        sides = np.array([picture.width, picture.height])
        edge = np.minimum(0.45 * size / zoom, sides / 2)
        centre = complex(*np.clip((centre.real, centre.imag), edge, sides - edge))
    step = cmath.rect(1 / zoom, turn)
    pixels = alignment.cut(picture, centre, step * size, size)
    for part in ("centre", "landmarks"):
        faces[part] = (faces[part] - centre) / step + complex(size, size) / 2
    faces["size"] *= zoom
    if random.random() < 0.5:
        pixels = cast(Pixels, cv2.flip(pixels, 1))
        faces["centre"] = size - faces["centre"].conj()
        faces["landmarks"] = size - faces["landmarks"].conj()[:, _MIRRORED]
    faces = faces[faces["truth"] > 0]  # The others are false positives, which only draw the view to them.
    off = faces["centre"] - complex(size, size) / 2
    outside = (np.maximum(abs(off.real), abs(off.imag)) - size / 2) / faces["size"][:, 0]
    faces["truth"][(outside > 0) | (faces["size"][:, 0] < _TOO_SMALL)] = np.nan
    faces = faces[outside < 0.3]
    if random.random() < _MASKED:
        wearers = np.isfinite(faces["landmarks"]).all(1) & (faces["truth"] == 1)
        for face in faces[wearers][np.argsort(-faces["size"][wearers, 0])[:3]]:
            pixels = drawing.masked(pixels, face["landmarks"].tolist(), random)
    return _degraded(pixels, random), faces


def _degraded(pixels: Pixels, random: np.random.Generator) -> Pixels:
    if random.random() < 0.1:
        pixels = augment.coarse(pixels, round(len(pixels) * random.uniform(0.5, 1)), random)
    if random.random() < 0.15:
        pixels = cast(Pixels, cv2.convertScaleAbs(pixels, alpha=random.uniform(0.2, 0.7)))
    return augment.recoloured(pixels, random) if random.random() < 0.5 else pixels


def targets(faces: Array, size: int) -> Array:
    """One row a cell, finest grid first. A place or a landmark that is not to be learnt is NaN."""
    return np.concatenate(
        [_grid(faces, size, stride, sides) for stride, sides in zip(STRIDES, _SIDES, strict=True)]
    )


def _grid(faces: Array, size: int, stride: int, limits: tuple[float, float]) -> Array:
    steps = np.arange(size // stride, dtype=np.float32)
    cells = (steps + 1j * steps[:, None]).ravel()
    grid = np.full((len(cells), NUMBERS), np.nan, np.float32)
    grid[:, WEIGHT], grid[:, OBJECT] = 1, 0
    sides = np.sqrt(faces["size"].prod(1))
    mine = (sides >= limits[0]) & (sides < limits[1])
    if not mine.any():
        return grid
    faces, cores = faces[mine], np.maximum(0.2 * sides[mine] / stride, 0.71)
    beyond = abs(cells[:, None] + (0.5 + 0.5j) - faces["centre"] / stride) - cores
    # Just beyond a face's core a cell may see it or not, but must place it rightly if it does.
    near = np.flatnonzero(beyond.min(1) < 0.45)
    owners, origins = faces[beyond[near].argmin(1)], cells[near, None]
    grid[near, WEIGHT] = (beyond[near].min(1) <= 0) & ~np.isnan(owners["truth"])
    grid[near, OBJECT] = np.nan_to_num(owners["truth"])
    grid[near, PLACE] = (owners["centre"][:, None] / stride - origins).astype("c8").view("f4")
    grid[near, SIZE] = np.log(owners["size"] / stride)
    grid[near, LANDMARKS] = (owners["landmarks"] / stride - origins).astype("c8").view("f4")
    return grid

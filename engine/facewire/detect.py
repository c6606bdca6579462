"""Finds faces of any size in a picture of any size.

A search covers the picture at a few scales, in tiles. YuNet places landmarks well only on upright faces
of middling size, so any other face that the search turns up gets a second look, upright and at that size.
"""

from __future__ import annotations

import cmath
import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from facewire import align
from facewire.images import Picture
from facewire.plugin import Network
from facewire.runtime import Runtime
from facewire.types import Array, Box, Floats, Pixels, Point

STRIDES = (8, 16, 32)
SEARCH_PIXELS = 3_300_000
"""Larger pictures are searched at a half, a quarter or an eighth of their size."""

_TILE = 768  # Small enough for the processor's cache, and it bounds memory.
_OVERLAP = 64
_LARGEST = 256  # The search at one scale misses faces much wider than this.

_LIKELY = 0.5  # Worth a second look.
_CONFIRMED = 0.83  # A face, after a second look.
_SURE = 0.88  # A face, without one.
_GOOD_WIDTHS = (32, 160)

_WINDOW = 128
_WINDOW_FACE = 56
_LOOKS = 3
# YuNet's landmarks show little more than a third of a head's tilt.
_GOOD_TILT = math.radians(4)
_TILT_GAIN = 2.5
_MAX_TURN = math.radians(30)

# Columns of a table of detections.
_SCORE, _CENTRE, _SIZE, _WIDTH, _LANDMARKS = 0, slice(1, 3), slice(3, 5), 3, slice(5, 15)


@dataclass(frozen=True, slots=True)
class Detection:
    """A face's place. `width` is that of the whole face, where the picture's edge cuts `box`."""

    box: Box
    confidence: float
    landmarks: Floats
    width: float
    prominence: float

    @property
    def points(self) -> tuple[Point, ...]:
        return tuple(map(Point._make, self.landmarks.tolist()))


def whole(picture: Picture) -> Detection:
    """A picture that is already a cropped face."""
    landmarks = align.TEMPLATE * np.array([picture.width, picture.height], np.float32)
    return Detection(Box(0, 0, picture.width, picture.height), 1.0, landmarks, picture.width, 1.0)


class Detector:
    def __init__(self, runtime: Runtime, network: Network) -> None:
        self._runtime = runtime
        self._network = network

    def __call__(self, picture: Picture) -> list[Detection]:
        """The picture's faces, the most prominent first."""
        scales = [self._search(picture, factor) for factor in _factors(picture)]
        found, trusted = (np.concatenate(parts) for parts in zip(*scales, strict=True))
        kept = _distinct(found, found[:, _SCORE] + trusted)
        found, doubtful = found[kept], ~trusted[kept]
        if doubtful.any():
            found[doubtful] = self._look_again(picture, found[doubtful])
            found = found[found[:, _SCORE] >= _CONFIRMED]
            found = found[_distinct(found, found[:, _SCORE])]
        faces = [_detection(row, picture) for row in found]
        return sorted((face for face in faces if face.prominence > 0), key=lambda face: -face.prominence)

    def _search(self, picture: Picture, factor: int) -> tuple[Floats, Array]:
        """What shows at one scale, and which of it needs no second look."""
        pixels = picture.reduced(factor)
        (height, tops), (width, lefts) = _spans(pixels.shape[0]), _spans(pixels.shape[1])
        corners = [(left, top) for top in tops for left in lefts]
        tiles = np.zeros((len(corners), height, width, 3), np.uint8)
        for tile, (left, top) in zip(tiles, corners, strict=True):
            part = pixels[top : top + height, left : left + width]
            tile[: part.shape[0], : part.shape[1]] = part
        found, sources = self._run(tiles)

        trusted = (
            (found[:, _SCORE] >= _SURE)
            & (found[:, _WIDTH] >= _GOOD_WIDTHS[0])
            & (found[:, _WIDTH] <= _GOOD_WIDTHS[1])
            & (np.abs(_tilts(found)) <= _GOOD_TILT)
        )
        if len(corners) > 1:
            room = np.minimum(found[:, _CENTRE], (width, height) - found[:, _CENTRE])
            trusted &= (room > 0.6 * found[:, _SIZE]).all(axis=1)
            offsets = np.array(corners, np.float32)[sources]
            found[:, _CENTRE] += offsets
            found[:, _LANDMARKS] += np.tile(offsets, 5)
        found[:, 1:] *= factor
        return found, trusted

    def _look_again(self, picture: Picture, found: Floats) -> Floats:
        """Better rows for `found`, turning each face until it looks upright. One that vanishes scores 0."""
        turns = np.zeros(len(found), np.float32)
        unsettled = np.ones(len(found), bool)
        for _ in range(_LOOKS):
            tilts = _tilts(found) - turns
            turns += np.where(np.abs(tilts) > _GOOD_TILT, (tilts * _TILT_GAIN).clip(-_MAX_TURN, _MAX_TURN), 0)
            found[unsettled] = self._look(picture, found[unsettled], turns[unsettled])
            unsettled &= (found[:, _SCORE] > 0) & (np.abs(_tilts(found) - turns) > _GOOD_TILT)
            if not unsettled.any():
                break
        return found

    def _look(self, picture: Picture, found: Floats, turns: Floats) -> Floats:
        places = [_window(row, turn) for row, turn in zip(found, turns, strict=True)]
        seen, sources = self._run(np.stack([align.cut(picture, *place, _WINDOW) for place in places]))
        central = (np.abs(seen[:, _CENTRE] - _WINDOW / 2) < _WINDOW_FACE * 0.4).all(axis=1)
        better = np.zeros_like(found)
        for position, (centre, side) in enumerate(places):
            rows = seen[central & (sources == position)]
            if len(rows):
                row = rows[rows[:, _SCORE].argmax()]
                points = (row[1:].view(np.complex64) / _WINDOW - (0.5 + 0.5j)) * side + centre
                better[position, 1:] = points.view(np.float32)
                better[position, _SIZE] = row[_SIZE] * abs(side) / _WINDOW
                better[position, _SCORE] = row[_SCORE]
        return better

    def _run(self, batch: Pixels) -> tuple[Floats, Array]:
        """Every cell that is likely a face, and the picture of `batch` that each is in."""
        cells, places = [], []
        for stride, grid in zip(STRIDES, self._runtime.run(self._network, batch), strict=True):
            # The score is the geometric mean of two probabilities, so each must reach the floor squared.
            hits = np.nonzero(grid[..., 1] >= math.log(_LIKELY**2 / (1 - _LIKELY**2)))
            cells.append(grid[hits])
            places.append((*hits, np.full(len(hits[0]), stride)))
        raw = np.concatenate(cells)
        sources, rows, columns, strides = np.concatenate(places, axis=1)
        found = raw[:, 1:]
        found[:, _SCORE] = 1 / np.sqrt((1 + np.exp(-raw[:, :2].clip(min=-30))).prod(axis=1))
        sizes = np.exp(found[:, _SIZE])
        found[:, 1::2] += columns[:, None]
        found[:, 2::2] += rows[:, None]
        found[:, _SIZE] = sizes
        found[:, 1:] *= strides[:, None]
        kept = found[:, _SCORE] >= _LIKELY
        return found[kept], sources[kept]


def _factors(picture: Picture) -> Iterator[int]:
    """The reductions to search: the finest that is affordable, down to one where any face would fit."""
    factor = 1
    while picture.width * picture.height > SEARCH_PIXELS * factor**2:
        factor *= 2
    yield factor
    while min(picture.width, picture.height) > _LARGEST * factor:
        factor *= 4
        yield factor


def _spans(length: int) -> tuple[int, range]:
    """The size and the starts of equal, overlapping tiles that cover `length`."""
    count = max(math.ceil((length - _OVERLAP) / (_TILE - _OVERLAP)), 1)
    size = math.ceil(((length - _OVERLAP) / count + _OVERLAP) / STRIDES[-1]) * STRIDES[-1]
    step = max(size - _OVERLAP, 1)
    return size, range(0, count * step, step)


def _tilts(found: Floats) -> Floats:
    return align.tilts(found[:, _LANDMARKS].reshape(-1, 5, 2))


def _window(row: Floats, turn: float) -> tuple[complex, complex]:
    """The square of the picture that shows this face at the size which YuNet sees best."""
    width = math.sqrt(row[_SIZE].prod() / 1.3)
    return complex(*row[_CENTRE]), cmath.rect(width * _WINDOW / _WINDOW_FACE, turn)


def _distinct(found: Floats, ranks: Array) -> Array:
    """The rows left when, of boxes that overlap, only the highest ranked is kept."""
    boxes = np.hstack([found[:, _CENTRE] - found[:, _SIZE] / 2, found[:, _SIZE]])
    return np.asarray(cv2.dnn.NMSBoxes(boxes.tolist(), ranks.tolist(), 0, 0.3), np.intp)


def _detection(row: Floats, picture: Picture) -> Detection:
    score, x, y, width, height = row[:5].tolist()
    left, right = (min(max(round(x + half), 0), picture.width) for half in (-width / 2, width / 2))
    top, bottom = (min(max(round(y + half), 0), picture.height) for half in (-height / 2, height / 2))
    box = Box(left, top, right - left, bottom - top)
    off_centre = math.hypot(x / picture.width - 0.5, y / picture.height - 0.5)
    prominence = math.sqrt(box.width * box.height) * math.exp(-4 * off_centre**2)
    return Detection(box, score, row[_LANDMARKS].reshape(5, 2), width, prominence)

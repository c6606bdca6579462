"""Which parts of a video's picture show something new, and so must be searched for faces."""

from __future__ import annotations

import math
from collections.abc import Iterable

import cv2
import numpy as np

from facewire import detect
from facewire.images import Picture
from facewire.types import Array, Box

THUMBNAIL = 4
"""Changes are sought in a picture this many times smaller than the finest one that is searched."""

_CELL = 4  # In the thumbnail's pixels: about the smallest face.
_FEWEST_CHANGED = 3  # Of a cell's pixels. Fewer are noise.
_CHANGE = (4, 12)  # In grey levels: the least for a dim picture, and the most for any.
_SWEEP = 10  # Every so many searches, faint changes count too, and so does what merely moved.
_MARGIN = 32  # Round a change, in the pixels searched. The next coarser search finds faces that need more.
_SMALLEST_FLOW = 48  # A thumbnail's side. Below it a search costs less than the flow would save.


class Changes:
    """Remembers what each part of the picture showed when it was last searched."""

    def __init__(self) -> None:
        self._seen: Array = np.zeros((0, 0), np.uint8)
        self._unswept: Array = np.zeros((0, 0), bool)
        self._searches = 0
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)

    def regions(
        self, picture: Picture, known: Iterable[Box], lost: Iterable[Box]
    ) -> list[tuple[int, Box | None]]:
        """What to search now: each a reduction, and a region of it or None for all.

        The boxes of `known` faces need no search, and those of `lost` ones do.
        """
        factors = list(detect.factors(picture))
        shrink = THUMBNAIL * factors[0]
        now = cv2.cvtColor(picture.reduced(shrink), cv2.COLOR_BGR2GRAY)
        self._searches += 1
        if now.shape != self._seen.shape or min(now.shape) < _SMALLEST_FLOW:
            self._seen, self._unswept = now, np.zeros(now.shape, bool)
            return [(factor, None) for factor in factors]

        limit = min(max(cv2.meanStdDev(now)[1].item() / 4, _CHANGE[0]), _CHANGE[1])
        difference = cv2.absdiff(now, self._seen)
        moved = difference > limit
        self._unswept |= difference > _CHANGE[0]
        sweeping = self._searches % _SWEEP == 0
        new = self._unswept.copy() if sweeping else moved.copy()
        for box in known:
            _part(new, box, shrink)[:] = False
        if not sweeping and _cells(new).any():
            new &= self._unexplained(now, limit)
        for box in lost:
            _part(new, box, shrink)[:] = True
        # Faint changes are left to add up.
        np.copyto(self._seen, now, where=moved | sweeping)
        if sweeping:
            self._unswept[:] = False

        cells = _cells(new)
        return [
            (factor, region)
            for factor in factors
            for region in _cover(cells, _CELL * shrink / factor, picture.reduced(factor).shape)
        ]

    def _unexplained(self, now: Array, limit: float) -> Array:
        """Where the picture is not what was seen before, moved. That covers a moving camera too."""
        places = self._flow.calc(now, self._seen, None)  # type: ignore[call-overload]
        expected = cv2.remap(self._seen, places, None, cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP)
        # The flow is never exact, which shows most at sharp edges.
        edges = cv2.morphologyEx(expected, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        return np.asarray(cv2.absdiff(now, expected) > edges // 4 + int(limit))


def _part(mask: Array, box: Box, shrink: int) -> Array:
    rows = slice(box.y // shrink, math.ceil((box.y + box.height) / shrink))
    return mask[rows, box.x // shrink : math.ceil((box.x + box.width) / shrink)]


def _cells(mask: Array) -> Array:
    counts = cv2.boxFilter(mask.view(np.uint8), -1, (_CELL, _CELL), anchor=(0, 0), normalize=False)
    return counts[::_CELL, ::_CELL] >= _FEWEST_CHANGED


def _cover(cells: Array, cell: float, shape: tuple[int, ...]) -> list[Box]:
    """Regions of a picture that hold the marked cells, each `cell` pixels a side, and little else."""
    rows, columns = cells.nonzero()
    if not len(rows):
        return []
    return _split(np.stack([columns, rows], axis=1) * cell, cell, np.array(shape[1::-1]))


def _split(corners: Array, cell: float, limits: Array) -> list[Box]:
    """Cut the cells in two, across or down, for as long as some cut leaves less to search."""

    def sides(low: Array, high: Array) -> Array:
        needed = np.minimum(high + cell + _MARGIN, limits) - np.maximum(low - _MARGIN, 0)
        return np.asarray(np.ceil(needed / detect.GRAIN) * detect.GRAIN)

    def areas(ordered: Array) -> Array:
        """For the first cell, the first two, and so on."""
        return np.asarray(sides(np.minimum.accumulate(ordered), np.maximum.accumulate(ordered)).prod(axis=1))

    low, high = corners.min(axis=0), corners.max(axis=0)
    size = sides(low, high)
    least, halves = size.prod(), None
    for axis in (0, 1) if least > 2 * detect.GRAIN**2 else ():
        ordered = corners[corners[:, axis].argsort()]
        costs = areas(ordered[:-1]) + areas(ordered[:0:-1])[::-1]
        if costs.min() < least:
            least, halves = costs.min(), np.split(ordered, [costs.argmin() + 1])
    if halves:
        return [box for half in halves for box in _split(half, cell, limits)]
    start = np.minimum((low + high + cell - size) / 2, limits - size).clip(0)
    return [Box(*map(int, start), *map(int, size))]

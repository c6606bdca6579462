"""Which parts of a video's picture show something new, and so must be searched for faces."""

import cv2
import numpy as np

from facewire.detection import tiling
from facewire.detection.tiling import GRAIN, Tile
from facewire.imaging.picture import Picture
from facewire.types import Array

_THUMBNAIL = 4  # Changes are sought at this reduction of the finest picture that is searched.
_CELL = 4  # In the thumbnail's pixels: about the smallest face.
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_FEWEST_CHANGED = 8  # Of 5×5 pixels. Fewer are noise, or the edge of something that moved.
_CHANGE = (4, 12)  # In grey levels: the least for a dim picture, and the most for any.
_SWEEP = 10  # Every so many searches, faint changes count too, and so does what merely moved.
_MARGIN = 16  # Round a change. A face that a tile cuts still shows well enough to get a look.
_SMALLEST_FLOW = 48  # A thumbnail's side. Below it a search costs less than the flow would save.


class MotionDetector:
    """Remembers what each part of the picture showed when it was last searched."""

    def __init__(self) -> None:
        self._seen: Array = np.zeros((0, 0), np.uint8)
        self._unswept: Array = np.zeros((0, 0), bool)
        self._new: Array = np.zeros((0, 0), bool)  # Too thin, so far, to hold a face.
        self._searches = 0
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)

    def tiles(self, picture: Picture) -> list[Tile] | None:
        """What to search now, or None if searching everything costs no more."""
        factors = list(tiling.factors(picture))
        shrink = _THUMBNAIL * factors[0]
        now = cv2.cvtColor(picture.reduced(shrink), cv2.COLOR_BGR2GRAY)
        self._searches += 1
        if now.shape != self._seen.shape or min(now.shape) < _SMALLEST_FLOW:
            self._seen, (self._new, self._unswept) = now, np.zeros((2, *now.shape), bool)
            return None

        limit = int(min(max(cv2.meanStdDev(now)[1].item() / 4, _CHANGE[0]), _CHANGE[1]))
        difference = cv2.absdiff(now, self._seen)
        moved = difference > limit
        self._unswept |= difference > _CHANGE[0]
        if self._searches % _SWEEP == 0:
            self._seen, self._new, self._unswept = now, self._unswept, np.zeros(now.shape, bool)
        elif _cells(moved).any():
            self._follow(now, moved, limit)
            np.copyto(self._seen, now, where=difference > limit)  # Fainter changes are left to add up.

        cells = _cells(self._new)
        tiles = [
            tiling.tile_at(*middle, factor, picture)
            for factor in factors
            for middle in _cover(cells, _CELL * shrink / factor)
        ]
        done = cv2.dilate(cells.view(np.uint8), _NEIGHBOURS).repeat(_CELL, 0).repeat(_CELL, 1)
        self._new &= done[: len(now), : now.shape[1]] == 0
        return tiles if len(tiles) * GRAIN**2 < now.size * _THUMBNAIL**2 else None

    def _follow(self, now: Array, moved: Array, limit: int) -> None:
        """Mark as new what is not something seen before, moved. That covers a moving camera too."""
        flow = self._flow.calc(now, self._seen, None)  # type: ignore[call-overload]
        expected = cv2.remap(
            self._seen, flow, None, cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP, borderMode=cv2.BORDER_REPLICATE
        )
        # The flow is never exact, so a neighbour's shade will do.
        low, high = cv2.erode(expected, _NEIGHBOURS), cv2.dilate(expected, _NEIGHBOURS)
        unexplained = cv2.max(cv2.subtract(low, now), cv2.subtract(now, high)) > limit * 2 // 3
        # What is new moves along too, and adds up: a face may come out from behind something slowly.
        earlier = cv2.remap(
            self._new.view(np.uint8), flow, None, cv2.INTER_NEAREST | cv2.WARP_RELATIVE_MAP, borderValue=1
        )
        self._new = earlier.view(bool) | (unexplained & moved)


def _cells(mask: Array) -> Array:
    """Those in which a blob of the mask, about as large as the smallest face, has its centre."""
    counts = cv2.boxFilter(mask.view(np.uint8), -1, (5, 5), normalize=False, borderType=cv2.BORDER_CONSTANT)
    most = cv2.dilate(counts, np.ones((_CELL, _CELL), np.uint8), anchor=(0, 0))
    return most[::_CELL, ::_CELL] >= _FEWEST_CHANGED


def _cover(cells: Array, cell: float) -> list[tuple[float, float]]:
    """The middles of tiles that hold the marked cells, each `cell` pixels a side, well inside them."""
    span, left, middles = int((GRAIN - 2 * _MARGIN) / cell), cells.copy(), []
    while left.any():
        top, x = divmod(int(left.argmax()), left.shape[1])
        first = max(x - span + 1, 0)
        counts = np.convolve(left[top : top + span, first : x + span].sum(axis=0), np.ones(span))
        start = first + int(counts[span - 1 :][: x - first + 1].argmax())
        covered = left[top : top + span, start : start + span]
        column, row, width, height = cv2.boundingRect(covered.astype(np.uint8))
        covered[:] = False
        middles.append(((start + column + width / 2) * cell, (top + row + height / 2) * cell))
    return middles

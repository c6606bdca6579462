"""Finds room for labels in a picture."""

from collections.abc import Sequence

import numpy as np

from facewire.types import Array, Box

_REACH = 6  # How far from its face a label may go, in label heights.


class Layout:
    """Gives out places that are inside the picture, and cover no face and no other label."""

    def __init__(self, size: tuple[int, int], faces: Sequence[Box]) -> None:
        self._size = np.array(size)
        self._taken: Array = np.array(faces, int).reshape(-1, 4)

    def beside(self, face: int, width: int, height: int) -> Box | None:
        """The free place nearest to the face of this index; above it if possible."""
        x, y, across, down = self._taken[face]
        steps = np.arange(_REACH + 1) * height
        xs = [x, x + across - width, *(x + across + steps), *(x - width - steps)]
        ys = [*(y - height - steps), *(y + down + steps), y, y + down - height]
        corners = np.array([(left, top) for left in xs for top in ys]).clip(0, self._size - (width, height))
        gaps = np.maximum(corners - (x + across, y + down), (x - width, y - height) - corners)
        # A place that meets the face only at a corner is worse than one along its side.
        distances = np.hypot(*gaps.clip(0).T) + height * (gaps.min(axis=1) >= 0)
        return self._take(corners[distances.argsort(kind="stable")], width, height, self._taken)

    def within(self, face: int, width: int, height: int) -> Box | None:
        """A place over the face's own top or bottom edge, for when there is none beside it."""
        x, y, _, down = self._taken[face]
        corners = np.array([(x, y), (x, y + down - height)]).clip(0, self._size - (width, height))
        return self._take(corners, width, height, np.delete(self._taken, face, axis=0))

    def _take(self, corners: Array, width: int, height: int, obstacles: Array) -> Box | None:
        starts, ends = obstacles[:, :2], obstacles[:, :2] + obstacles[:, 2:]
        far = corners + np.array([width, height])
        near = ((starts < far.max(axis=0)) & (ends > corners.min(axis=0))).all(axis=1)
        covers = ((corners[:, None] < ends[near]) & (far[:, None] > starts[near])).all(axis=2)
        free = corners[~covers.any(axis=1) & (corners >= 0).all(axis=1)]
        if not len(free):
            return None
        box = Box(int(free[0, 0]), int(free[0, 1]), width, height)
        self._taken = np.vstack([self._taken, box])
        return box

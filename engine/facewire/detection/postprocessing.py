"""Decodes the detector's grids into faces (YuNet: Wu, Peng and Yu 2023). Points are complex numbers."""

import cmath
import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from facewire.imaging import alignment
from facewire.models.manifest import ConfidenceLevels
from facewire.runtime.detector_output import CHANNELS, LOWEST_LOGIT, LOWEST_SCORE, OBJECT, STRIDES
from facewire.types import Array

SMALL = 26
"""Faces narrower than this score low however clear they are."""

_SAME_FACE = 0.3  # Intersection over union.


class RawDetection(NamedTuple):
    score: float
    centre: complex
    width: float
    height: float
    landmarks: list[complex]
    turn: float = 0
    """In radians, clockwise: how far the view that showed it was turned."""

    @property
    def roll(self) -> float:
        """In radians, clockwise."""
        return cmath.phase(alignment.placement(self.landmarks)[1])

    def moved(self, scale: complex, shift: complex) -> RawDetection:
        """The same face in coordinates that are scaled, or turned, and then shifted."""
        centre, *landmarks = (point * scale + shift for point in (self.centre, *self.landmarks))
        zoom, turn = cmath.polar(scale)
        return RawDetection(
            self.score, centre, self.width * zoom, self.height * zoom, landmarks, self.turn + turn
        )

    def mirrored(self, width: int) -> RawDetection:
        """The same face in the mirror image of a picture so wide."""
        points = (self.centre, *(self.landmarks[i] for i in (1, 0, 2, 4, 3)))
        centre, *landmarks = (width - point.conjugate() for point in points)
        return self._replace(centre=centre, landmarks=landmarks, turn=-self.turn)


class _Cell(NamedTuple):
    """A `RawDetection` whose landmarks are still as the grid has them, since most are never needed."""

    score: float
    centre: complex
    width: float
    height: float
    offsets: list[complex]
    corner: complex
    stride: int


def read(grids: list[Array], levels: ConfidenceLevels) -> list[list[RawDetection]]:
    """What may be faces in each picture of a batch, best first."""
    cells: list[list[_Cell]] = [[] for _ in range(len(grids[0]))]
    for stride, grid in zip(STRIDES, grids, strict=True):
        rows, columns = grid.shape[1:3]
        flat = grid.reshape(-1, CHANNELS)
        hits = (flat[:, OBJECT] >= LOWEST_LOGIT).nonzero()[0]
        if not len(hits):
            continue
        # So few cells are left that Python's arithmetic is quicker than NumPy's calls.
        for hit, values in zip(hits.tolist(), flat[hits].view(np.complex64).tolist(), strict=True):
            logits = values[0]
            score = 1 / math.sqrt((1 + math.exp(min(-logits.real, 30))) * (1 + math.exp(-logits.imag)))
            if score >= LOWEST_SCORE:
                corner, size = complex(hit % columns, hit // columns % rows), values[2]
                width, height = math.exp(size.real) * stride, math.exp(size.imag) * stride
                cells[hit // (rows * columns)].append(
                    _Cell(score, (corner + values[1]) * stride, width, height, values[3:], corner, stride)
                )
    return [
        [_vote(found[i], found, levels) for i in non_max_suppression(found, [cell.score for cell in found])]
        for found in cells
    ]


def non_max_suppression(faces: Sequence[RawDetection | _Cell], ranks: Sequence[float]) -> Sequence[int]:
    """The positions left, best first, when of faces that overlap only the highest ranked is kept."""
    if len(faces) < 2:
        return range(len(faces))
    boxes = [(f.centre.real - f.width / 2, f.centre.imag - f.height / 2, f.width, f.height) for f in faces]
    return cv2.dnn.NMSBoxes(boxes, ranks, 0, _SAME_FACE)


def _vote(best: _Cell, cells: list[_Cell], levels: ConfidenceLevels) -> RawDetection:
    """Several cells see each face, and the mean of their landmarks is steadier than the best one's."""
    reach = best.width / 4
    least = levels.candidate if best.width >= SMALL and best.score >= levels.candidate else 0
    votes = [
        [(c.corner + offset) * c.stride for offset in c.offsets]
        for c in cells
        if abs(c.centre - best.centre) < reach and abs(c.width - best.width) < reach and c.score >= least
    ]
    return RawDetection(*best[:4], [sum(points) / len(votes) for points in zip(*votes, strict=True)])

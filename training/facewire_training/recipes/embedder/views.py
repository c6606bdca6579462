"""Views to train on. A teacher can label any face, so most views show one that nobody has."""

import cmath
from typing import cast

import cv2
import numpy as np

from facewire.imaging.alignment import CROP_SIZE
from facewire.types import Array, Pixels
from facewire_training.kit import augment, drawing
from facewire_training.recipes.embedder.data import SOURCE_SIZE, UNLABELLED, TrainingSet

_BLENDED, _RESHAPED, _RECOLOURED, _COVERED, _DEGRADED = 0.55, 0.6, 0.4, 0.05, 0.15
_CANDIDATES, _YAW_RANKS = 24, 0.03
_KNOTS = 7

_STEPS = np.arange(CROP_SIZE, dtype=np.float32) - (CROP_SIZE - 1) / 2
_GRID = (_STEPS + 1j * _STEPS[:, None]).astype(np.complex64)
_DEPTH = (
    np.exp(-((_STEPS / 34) ** 2) - ((_STEPS[:, None] - 12) / 60) ** 4)
    + 0.45 * np.exp(-((_STEPS / 9) ** 2) - ((_STEPS[:, None] - 14) / 13) ** 2)
    - 0.85
)
"""How far each pixel of an aligned face stands out, roughly: a rounded head with a nose."""


class Views:
    def __init__(self, training: TrainingSet, invent: bool) -> None:
        """Only a teacher can label what `invent` allows: blends of two faces, and reshaped ones."""
        self._training, self._invent = training, invent
        table = training.table
        self._cumulative = np.cumsum(table["weight"], dtype=float)
        self._by_yaw = np.argsort(abs(table["yaw"]), kind="stable")
        self._ranks = np.argsort(self._by_yaw)
        thumbnails = [
            cv2.resize(self._facing_right(row), (8, 8), interpolation=cv2.INTER_AREA).ravel()
            for row in range(len(table))
        ]
        self._thumbnails = np.array(thumbnails, np.float32)

    def draw(self, random: np.random.Generator) -> tuple[Pixels, Pixels, int]:
        """A BGR face as the student sees it, the same as the teacher does, and the person."""
        row = int(np.searchsorted(self._cumulative, random.random() * self._cumulative[-1]))
        face, person = self._facing_right(row), int(self._training.table["person"][row])
        if self._invent and random.random() < _BLENDED:
            face = _blended(face, self._facing_right(self._partner(row, random)), random)
            person = UNLABELLED
        face = _warped(face, self._invent and random.random() < _RESHAPED, random)
        if random.random() < _COVERED:
            face = drawing.occluded(face, cast(Pixels, cv2.blur(face[::-1], (15, 15))), random)
        if random.random() < _RECOLOURED:
            face = augment.recoloured(face, random)
        return augment.degraded(face, random) if random.random() < _DEGRADED else face, face, person

    def _facing_right(self, row: int) -> Pixels:
        face = self._training.source(row)
        return cast(Pixels, cv2.flip(face, 1)) if self._training.table["yaw"][row] < 0 else face

    def _partner(self, row: int, random: np.random.Generator) -> int:
        """A face in about the same pose, and alike in skin, hair and light, so that a blend looks real."""
        count = len(self._ranks)
        reach = int(_YAW_RANKS * count) + 1
        low, high = max(self._ranks[row] - reach, 0), min(self._ranks[row] + reach + 1, count)
        rows = self._by_yaw[random.integers(low, high, _CANDIDATES)]
        return int(rows[np.square(self._thumbnails[rows] - self._thumbnails[row]).sum(1).argmin()])


def _blended(one: Pixels, other: Pixels, random: np.random.Generator) -> Pixels:
    """Some features of each face, or a mixture of them, with no seam."""
    shares = (random.beta(0.4, 0.4, (7, 1)) + random.normal(0, 0.1, (7, 3))).clip(0, 1).astype(np.float32)
    weights = cv2.resize(shares, one.shape[:2], interpolation=cv2.INTER_LINEAR)
    return cast(Pixels, cv2.blendLinear(one, other, weights, 1 - weights))


def _warped(face: Pixels, reshape: bool, random: np.random.Generator) -> Pixels:
    """Misaligned a little, and mirrored half the time. `reshape` also moves features and turns the head."""
    x, y, zoom, turn = random.normal(0, (1.4, 1.4, 0.025, 0.03))
    places: Array = _GRID * cmath.exp(complex(zoom, turn)) + complex(x, y) + (SOURCE_SIZE - 1) / 2 * (1 + 1j)
    if reshape:
        knots = random.normal(0, 1.6, (_KNOTS, _KNOTS, 2)).astype(np.float32)
        knots = (knots + knots[:, ::-1] * np.array([-1, 1], np.float32)) / 2  # Faces are symmetric.
        moves = cv2.resize(knots, (CROP_SIZE, CROP_SIZE), interpolation=cv2.INTER_CUBIC)
        places += moves.view(np.complex64)[..., 0] + _DEPTH * complex(*random.normal(0, (4, 2.5)))
    pairs = places.view(np.float32).reshape(CROP_SIZE, CROP_SIZE, 2)
    warped = cv2.remap(face, pairs, None, cv2.INTER_LINEAR)
    return cast(Pixels, cv2.flip(warped, 1) if random.random() < 0.5 else warped)

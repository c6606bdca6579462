"""What a track shows of its face, as visits need it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from facewire.recognition import thresholds
from facewire.recognition.encoder import Encoder
from facewire.recognition.gatekeeping import Standing
from facewire.recognition.observations import mean_face
from facewire.store.records import Crop
from facewire.tracking.views import View
from facewire.types import Face, Floats


@dataclass(frozen=True, eq=False)
class Shot:
    """One view of a face, kept so that it can be stored."""

    crop: Crop
    vector: Floats
    quality: float


class Look:
    """A track's views. They are fused only when a broken track is to be joined, which is seldom."""

    def __init__(self, views: Sequence[View], encoder: Encoder) -> None:
        self.views = views
        self._encoder = encoder
        self._fused: tuple[Floats, float] | None = None

    def lead(self, other: Look, cosine: bool = False) -> float:
        """From zero up, the two are taken for one person. The `cosine` forgives a view for being poor."""
        if not self._encoder.calibrated:
            return -math.inf
        (x, own), (y, others) = self._vector_and_threshold(), other._vector_and_threshold()
        lengths = float(np.linalg.norm(x) * np.linalg.norm(y)) if cosine else 1
        return float(x @ y) / (lengths or 1) - (own + others) / 2

    def _vector_and_threshold(self) -> tuple[Floats, float]:
        if self._fused is None:
            vector, width = mean_face(
                np.array([view.vector for view in self.views]),
                [view.observation.width for view in self.views],
                [view.weight for view in self.views],
            )
            self._fused = vector, thresholds.link_threshold(self._encoder, vector, width)
        return self._fused


class Sighting(NamedTuple):
    """One face in one frame. Only a recorded stream has the `shot`, which is its track's best so far."""

    face: Face
    look: Look
    shot: Shot | None
    standing: Standing

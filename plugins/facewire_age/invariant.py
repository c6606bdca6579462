"""The `age-invariant` recognizer: the cross-age paper's idea, g = h − μf, applied to the engine's embedder.

To a general embedder, young faces share so much that different children match, and a child is far from
the adult that they become. So the part of an embedding that follows age is taken out, the more the
younger the face looks, and young faces are shortened, so that two of them need more evidence to match.
Everything is fitted on the reference faces; the constants were set on UTKFace and CelebA.
"""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from facewire.plugin import (
    BUILTIN_SHA256,
    LEGIBILITY,
    SFACE_SHA256,
    Array,
    Faces,
    Floats,
    Recognizer,
    Reference,
)

_KNOTS = 8  # Of the curve that the mean embedding follows over log age.
_DIRECTIONS = 6
_GROWN_UP = 16  # Youth runs from 1 at one year old to 0 at this age.
_YOUTH_FOR_ALL_OF_IT = 0.3
_SHRINK, _SHRINK_YOUTH, _SHRINK_POWER = 0.17, (0.1, 0.8), 0.6
# A face that resembles many of the reference faces is also more easily taken for somebody else.
_NEIGHBOURS, _USUAL_SIMILARITY, _SIMILARITY_WEIGHT = 100, 0.25, 0.3


class AgeInvariant(Recognizer):
    name = "age-invariant"
    version = "2"
    networks = (LEGIBILITY,)
    calibrations: Mapping[str, Path] = {
        SFACE_SHA256: Path(__file__).parent / "data/sface-age-invariant.json",
        BUILTIN_SHA256: Path(__file__).parent / "data/builtin-age-invariant.json",
    }

    def adapt(self, reference: Reference) -> None:
        vectors, log_ages = reference.embeddings.astype(float), np.log(reference.ages + 1)
        centred = vectors - vectors.mean(axis=0)

        knots = np.linspace(log_ages.min(), log_ages.max(), _KNOTS)
        basis = np.stack([np.interp(log_ages, knots, peak) for peak in np.eye(_KNOTS)], axis=1)
        curve = basis @ np.linalg.lstsq(basis, centred)[0]
        self._directions = np.linalg.svd(curve, full_matrices=False).Vh[:_DIRECTIONS].astype(np.float32)

        youth = np.clip(1 - np.log(reference.ages) / np.log(_GROWN_UP), 0, 1)
        ridge = np.linalg.solve(centred.T @ centred + np.eye(vectors.shape[1]), centred.T @ youth)
        self._youth_offset = float(youth.mean() - vectors.mean(axis=0) @ ridge)
        self._readings = np.vstack([ridge, self._directions]).astype(np.float32)
        self._cohort = np.array([self._without_age(vector)[0] for vector in reference.embeddings])

    def encode(self, faces: Faces) -> Floats:
        vectors = np.array([self._encode(vector) for vector in faces.embeddings])
        return np.asarray(vectors * faces.legibility[:, None], np.float32)

    def _encode(self, embedding: Floats) -> Array:
        identity, youth = self._without_age(embedding)
        similarities = np.einsum("ij,j", self._cohort, identity)  # A matrix product would start threads.
        similarities.partition(-_NEIGHBOURS)
        similarity = sum(similarities[-_NEIGHBOURS:].tolist()) / _NEIGHBOURS
        length = 1 - _SHRINK * _ramp(youth, *_SHRINK_YOUTH) ** _SHRINK_POWER
        return np.asarray(identity * (length * (1 - _SIMILARITY_WEIGHT * (similarity - _USUAL_SIMILARITY))))

    def _without_age(self, embedding: Floats) -> tuple[Array, float]:
        """A unit vector, and the face's youth. Adults are left as they are: there it costs accuracy."""
        readings = np.einsum("ij,j", self._readings, embedding)
        youth = float(readings[0]) + self._youth_offset
        if youth <= 0:
            return embedding, youth
        identity = embedding - _ramp(youth, 0, _YOUTH_FOR_ALL_OF_IT) * readings[1:] @ self._directions
        return identity / np.sqrt(identity @ identity), youth


def _ramp(value: float, low: float, high: float) -> float:
    return min(max((value - low) / (high - low), 0), 1)

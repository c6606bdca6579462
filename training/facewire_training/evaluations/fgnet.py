"""What the FG-NET evaluations share: every photo's score against every other, and matches across years."""

from collections.abc import Sequence

import numpy as np

from facewire import Face
from facewire.types import Array

_YEARS_APART = 10


def score_matrix(rows: Sequence[Face | None], columns: Sequence[Face | None]) -> Array:
    """Each of `rows` against each of `columns`. A face that was not found scores −∞."""
    return np.asarray(np.nan_to_num(_embeddings(rows) @ _embeddings(columns).T, nan=-np.inf))


def years_apart(ages: Array) -> Array:
    """Which pairs of photos differ in age by ten years or more, shaped (n, n)."""
    return np.asarray(np.abs(ages[:, None] - ages) >= _YEARS_APART)


def accepted_across_years(scores: Array, people: Array, ages: Array) -> float:
    """The true match rate of pairs ten years or more apart, at a false match rate of 0.1% over all pairs."""
    same = people[:, None] == people
    threshold = np.quantile(scores[~same], 0.999, method="higher")
    return float(np.mean(scores[same & years_apart(ages)] > threshold))


def _embeddings(faces: Sequence[Face | None]) -> Array:
    """One row a face, and NaN where there is none."""
    rows = {i: face.embedding for i, face in enumerate(faces) if face}
    vectors = np.array(list(rows.values()))
    matrix = np.full((len(faces), vectors.shape[1]), np.nan)
    matrix[list(rows)] = vectors
    return matrix

"""Two ways to guess a small face's sharp Gabor features, all shaped (n, 40, side, side)."""

from collections.abc import Callable

import numpy as np

from facewire.plugin import Array, Floats
from facewire_lowres.gabor import flat

type Hallucinator = Callable[[Floats], Floats]

_LLE_RIDGE = 1e-3
_LLR_RIDGE = 0.1


def lle(small: Floats, sharp: Floats, neighbours: int) -> Hallucinator:
    """Locally linear embedding. The weights, summing to 1, that best rebuild a probe from its nearest small
    faces are applied to those faces' sharp features (the paper's equations 2 and 3).
    """
    known = flat(small).astype(np.float64)
    gram, count = known @ known.T, min(neighbours, len(known))

    def hallucinate(probes: Floats) -> Floats:
        rows = flat(probes).astype(np.float64)
        dots = rows @ known.T
        nearest = np.argsort(gram.diagonal() - 2 * dots, axis=1, kind="stable")[:, :count]
        near = np.take_along_axis(dots, nearest, axis=1)
        local = gram[nearest[:, :, None], nearest[:, None]] - near[:, :, None] - near[:, None]
        local += np.vecdot(rows, rows)[:, None, None]
        solved = np.linalg.solve(_ridged(local, _LLE_RIDGE * count), np.ones(count))
        weights = np.zeros(dots.shape, np.float32)
        np.put_along_axis(weights, nearest, solved / solved.sum(axis=1, keepdims=True), axis=1)
        return np.tensordot(weights, sharp, 1)

    return hallucinate


def llr(small: Floats, sharp: Floats) -> Hallucinator:
    """Local linear regression. Each place in the sharp maps has its own linear map, from the 40 responses at
    the same place in the small face.
    """
    side = sharp.shape[-1]
    same_place = ((np.arange(side) + 0.5) * small.shape[-1] / side).astype(int)

    def by_place(maps: Floats) -> Floats:
        return maps.reshape(*maps.shape[:2], -1).transpose(2, 0, 1)

    def inputs(maps: Floats) -> Floats:
        return by_place((maps - small_mean)[:, :, same_place[:, None], same_place])

    small_mean, sharp_mean = small.mean(axis=0), sharp.mean(axis=0)
    known = inputs(small)
    slopes = np.linalg.solve(_ridged(known.mT @ known, _LLR_RIDGE), known.mT @ by_place(sharp - sharp_mean))

    def hallucinate(probes: Floats) -> Floats:
        changes = (inputs(probes) @ slopes).transpose(1, 2, 0).reshape(-1, *sharp_mean.shape)
        return np.asarray(sharp_mean + changes, np.float32)

    return hallucinate


def _ridged(matrices: Array, share: float) -> Array:
    """With that share of its mean added to each one's diagonal."""
    ridge = share * matrices.diagonal(axis1=1, axis2=2).mean(axis=1) + 1e-12
    return np.asarray(matrices + ridge[:, None, None] * np.eye(matrices.shape[1]))

"""The paper's projections: PCA, and two kinds of canonical correlation analysis between small and sharp."""

from collections.abc import Callable

import numpy as np

from facewire.plugin import Array

type Projection = Callable[[Array], Array]

_ENERGY = 0.97
_RCCA_PENALTY = 1e-3  # The paper's μ and κ.
_GCCA_PENALTY = 1e-4
_RANDOM_FEATURES = 2048
_PAIRS = 100


def pca(rows: Array) -> Projection:
    """Onto the fewest principal axes that hold 97% of the energy."""
    mean = rows.mean(axis=0)
    variances, axes = _principal(rows - mean)
    kept = axes[:, : np.searchsorted(variances.cumsum(), _ENERGY * variances.sum()) + 1].copy()
    return lambda others: (others - mean) @ kept


def rcca(x: Array, y: Array, seed: int) -> tuple[Projection, Projection]:
    """Randomized CCA: linear CCA between random Fourier features of each side (equations 5 to 8)."""
    random = np.random.default_rng(seed)
    lift_x, lift_y = _fourier(x, random), _fourier(y, random)
    from_x, from_y = _cca(lift_x(x), lift_y(y), np.zeros(len(x), int), _PAIRS, _RCCA_PENALTY)
    return lambda rows: from_x(lift_x(rows)), lambda rows: from_y(lift_y(rows))


def gcca(x: Array, y: Array, people: Array) -> tuple[Projection, Projection]:
    """Generalized CCA: covariance between the sides, measured against each side's scatter within people."""
    return _cca(x, y, people, int(people.max()), _GCCA_PENALTY)


def group_means(rows: Array, groups: Array) -> Array:
    """One row for each group, which count from 0."""
    return np.array([rows[groups == group].mean(axis=0) for group in range(groups.max() + 1)])


def _cca(x: Array, y: Array, groups: Array, pairs: int, penalty: float) -> tuple[Projection, Projection]:
    mean_x, mean_y = x.mean(axis=0), y.mean(axis=0)
    x, y = x - mean_x, y - mean_y
    white_x, white_y = _whitening(x, groups, penalty), _whitening(y, groups, penalty)
    left, _, right = np.linalg.svd((x @ white_x).T @ (y @ white_y), full_matrices=False)
    onto_x, onto_y = white_x @ left[:, :pairs], white_y @ right[:pairs].T
    return lambda rows: (rows - mean_x) @ onto_x, lambda rows: (rows - mean_y) @ onto_y


def _whitening(centred: Array, groups: Array, penalty: float) -> Array:
    """Within the rows' span, the map that makes their penalised covariance within groups the identity."""
    _, axes = _principal(centred)
    inside = centred @ axes
    inside -= group_means(inside, groups)[groups]
    variances, turn = np.linalg.eigh(inside.T @ inside / len(inside))
    return np.asarray(axes @ (turn / np.sqrt(variances + penalty)))


def _principal(centred: Array) -> tuple[Array, Array]:
    """Sums of squares, largest first, and their axes as columns. Faces are far fewer than their features,
    so this goes by way of the faces' dot products.
    """
    squares, mixes = np.linalg.eigh(centred @ centred.T)
    kept = np.flatnonzero(squares > 1e-5 * squares[-1])[::-1]
    return squares[kept], centred.T @ (mixes[:, kept] / np.sqrt(squares[kept]))


def _fourier(rows: Array, random: np.random.Generator) -> Projection:
    """Features of a Gaussian kernel as wide as the root-mean-square distance between the centred `rows`."""
    width = np.sqrt(2 * np.vecdot(rows, rows).mean()) + 1e-6
    waves = random.standard_normal((rows.shape[1], _RANDOM_FEATURES), np.float32) / width
    phases = 2 * np.pi * random.random(_RANDOM_FEATURES, np.float32)
    return lambda others: (2 / _RANDOM_FEATURES) ** 0.5 * np.cos(others @ waves + phases)

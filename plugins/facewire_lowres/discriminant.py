"""The `gabor` recognizer: Gabor features under linear discriminant analysis with shrinkage."""

import numpy as np

from facewire.plugin import Array, Faces, FittedRecognizer, Floats, Scorer
from facewire_lowres import gabor
from facewire_lowres.subspaces import group_means

_SIDE, _CELL = 24, 3
_SIZES = (8, 9, 11)
_MIRRORED_SIZE, _MIRRORED_WEIGHT = 10, 0.3
_SHRINKAGE = 0.2
_TINY = 1e-6  # A squared length below this is rounding error.


class Gabor(FittedRecognizer):
    """Each enrolled face is learnt sharp and shrunk, so one fit serves probes of every size."""

    name = "gabor"
    version = "1"
    caution = 1.5

    def encode(self, faces: Faces) -> Floats:
        return gabor.thumbnails(faces)

    def fit(self, vectors: Floats, people: Array, seed: int) -> Scorer:
        faces = gabor.squares(vectors)
        views = np.array([_features(faces), *(_features(_seen_at(faces, size)) for size in _SIZES)])
        means = group_means(views.mean(axis=0), people)
        # A mirror image shows how light and pose may vary, but not what the person looks like.
        mirrored = _MIRRORED_WEIGHT * (_features(_seen_at(faces[..., ::-1], _MIRRORED_SIZE)) - means[people])
        scores = _discriminant(means, np.vstack([*(views - means[people]), mirrored]))
        return lambda probes: scores(_features(gabor.squares(probes)))


def _seen_at(faces: Floats, size: int) -> Floats:
    return gabor.resized(gabor.resized(faces, size), gabor.SHARP)


def _features(faces: Floats) -> Floats:
    return gabor.flat(gabor.features(gabor.resized(faces, _SIDE), _CELL))


def _discriminant(means: Floats, deviations: Floats) -> Scorer:
    """Compares probes with people's `means`, after whitening by the shrunk scatter of the `deviations`.

    The angle tells people apart best. The distance keeps out a face that is unlike them all.
    """
    from scipy.linalg import cholesky, solve_triangular

    centre = means.mean(axis=0)
    means = means - centre
    gram = deviations @ deviations.T
    ridge = _SHRINKAGE * gram.diagonal().mean() + _TINY
    # By Woodbury's identity the inverse scatter is I − usual.T @ usual, up to scale.
    lower = cholesky(gram + ridge * np.eye(len(gram), dtype=np.float32), lower=True)
    usual = solve_triangular(lower, deviations, lower=True)
    weights = means - means @ usual.T @ usual
    mean_squares = np.vecdot(weights, means).clip(_TINY)

    def scores(features: Floats) -> Array:
        probes = features - centre
        explained, dots = probes @ usual.T, probes @ weights.T
        squares = (np.vecdot(probes, probes) - np.vecdot(explained, explained)).clip(_TINY)[:, None]
        distances = np.sqrt((squares - 2 * dots + mean_squares).clip(_TINY))
        return np.asarray(gabor.unbounded(dots / np.sqrt(squares * mean_squares)) - np.log(distances))

    return scores

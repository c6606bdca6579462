"""Low-resolution recognition by hallucinated Gabor features, after Bian Jiaqi, Hu Xuelong and Chen Shuhan."""

from typing import Literal

import numpy as np

from facewire.plugin import Array, Faces, FittedRecognizer, Floats, Scorer
from facewire_lowres import gabor, hallucination, subspaces

Hallucination = Literal["LLE", "LLR"]
Correlation = Literal["RCCA", "GCCA"]

NEIGHBOURS = 40
_SHARP_CELL = 4
_SERVED_SIZE = 12


def sharp_features(faces: Floats) -> Floats:
    """Of 48×48 faces: (n, 40, 12, 12)."""
    return gabor.features(faces, _SHARP_CELL)


def small_features(faces: Floats, size: int) -> Floats:
    """Of 48×48 faces shrunk to `size`: (n, 40, size, size)."""
    return gabor.features(gabor.resized(faces, size))


def matcher(
    small: Floats,
    sharp: Floats,
    people: Array,
    seed: int,
    hallucinating: Hallucination = "LLE",
    correlating: Correlation = "RCCA",
    neighbours: int = NEIGHBOURS,
) -> Scorer:
    """Train on faces' small and sharp features. The result takes probes' small features, and gives each
    person the cosine of their nearest face. `people` is as for `FittedRecognizer.fit`.
    """
    guess = (
        hallucination.lle(small, sharp, neighbours)
        if hallucinating == "LLE"
        else hallucination.llr(small, sharp)
    )
    reduce_small, reduce_sharp = subspaces.pca(gabor.flat(small)), subspaces.pca(gabor.flat(sharp))
    x, y = reduce_small(gabor.flat(small)), reduce_sharp(gabor.flat(sharp))
    from_x, from_y = subspaces.rcca(x, y, seed) if correlating == "RCCA" else subspaces.gcca(x, y, people)

    def joined(x: Array, y: Array) -> Array:
        return gabor.unit(np.hstack([from_x(x), from_y(y)]))

    known, firsts = joined(x, y), np.unique(people, return_index=True)[1]

    def scores(probes: Floats) -> Array:
        found = joined(reduce_small(gabor.flat(probes)), reduce_sharp(gabor.flat(guess(probes))))
        return np.maximum.reduceat(found @ known.T, firsts, axis=1)

    return scores


class GaborLleRcca(FittedRecognizer):
    """The paper's own pairing. It trains for one size of probe, so here every probe is brought to 12×12."""

    name = "gabor-lle-rcca"
    version = "1"
    caution = 2

    def encode(self, faces: Faces) -> Floats:
        return gabor.thumbnails(faces)

    def fit(self, vectors: Floats, people: Array, seed: int) -> Scorer:
        faces = gabor.squares(vectors)
        cosines = matcher(small_features(faces, _SERVED_SIZE), sharp_features(faces), people, seed)
        return lambda probes: gabor.unbounded(cosines(small_features(gabor.squares(probes), _SERVED_SIZE)))

"""How much a probe resembles a person at all, which a classifier, made to pick somebody, cannot say."""

import numpy as np

from facewire.plugin import Array, Floats
from facewire_wavelet.features import parts, unit

_WAVELET_SHARE = 0.1
# The mean of a few people is mostly those people, so it is diluted as if by this many more.
_DILUTION = 5


class Similarity:
    """Gives a blend of cosines, shaped (n, people), once what the enrolled faces share is taken out.

    ResNet-14 compares with a person's nearest photo and with their mean; the wavelet, with the nearest.
    """

    def __init__(self, vectors: Floats, people: Array) -> None:
        self._firsts = np.flatnonzero(np.diff(people, prepend=-1))
        sizes = np.bincount(people)[:, None]
        means = np.add.reduceat(vectors, self._firsts) / sizes
        self._shared = (means.sum(axis=0) / (len(means) + _DILUTION)).astype(np.float32)
        self._bands, self._deep = self._own(vectors)
        self._means = unit(np.add.reduceat(self._deep, self._firsts))

    def __call__(self, probes: Floats) -> Array:
        bands, deep = self._own(probes)
        resnet = (self._nearest(deep, self._deep) + deep @ self._means.T) / 2
        return np.asarray((1 - _WAVELET_SHARE) * resnet + _WAVELET_SHARE * self._nearest(bands, self._bands))

    def _own(self, vectors: Floats) -> list[Array]:
        return [unit(part) for part in parts(vectors - self._shared)]

    def _nearest(self, probes: Array, enrolled: Array) -> Array:
        return np.maximum.reduceat(probes @ enrolled.T, self._firsts, axis=1)

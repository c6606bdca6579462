"""The weighted average of the two features' probabilities."""

import numpy as np

from facewire.plugin import Array, Floats
from facewire_wavelet.boosting import ROUNDS, BoostedLogistic
from facewire_wavelet.features import parts

_WEIGHTS = np.linspace(0, 1, 11)
_UNTESTED_WEIGHT = 0.2
_TRIALS = 3
_SHARPNESS = 3


class Fusion:
    """A boosted classifier for each feature. `weight` is the wavelet's share of their average."""

    def __init__(self, vectors: Floats, people: Array, seed: int, rounds: int = ROUNDS) -> None:
        self._classifiers = [BoostedLogistic(part, people, seed, rounds) for part in parts(vectors)]
        self.weight = _best_weight(vectors, people, seed, rounds)

    def apart(self, probes: Floats) -> list[Array]:
        """The wavelet's probabilities and ResNet-14's, each shaped (n, people)."""
        return [classify(part) for classify, part in zip(self._classifiers, parts(probes), strict=True)]

    def __call__(self, probes: Floats) -> Array:
        wavelet, resnet = self.apart(probes)
        return _average(wavelet, resnet, self.weight)


def _average(wavelet: Array, resnet: Array, weight: float) -> Array:
    return weight * wavelet + (1 - weight) * resnet


def _best_weight(vectors: Floats, people: Array, seed: int, rounds: int) -> float:
    """Fits without one photo of each person, up to three times, and tries every weight on those photos."""
    random = np.random.default_rng(seed)
    photos = [random.permutation(np.flatnonzero(people == person)) for person in np.unique(people)]
    losses = np.zeros(len(_WEIGHTS))
    for trial in range(_TRIALS):
        if held_out := [rows[trial] for rows in photos if len(rows) > max(trial, 1)]:
            kept = np.delete(np.arange(len(people)), held_out)
            wavelet, resnet = (
                BoostedLogistic(part[kept], people[kept], seed, rounds)(part[held_out])
                for part in parts(vectors)
            )
            losses += [_loss(_average(wavelet, resnet, weight), people[held_out]) for weight in _WEIGHTS]
    return float(_WEIGHTS[losses.argmin()]) if np.ptp(losses) else _UNTESTED_WEIGHT


def _loss(probabilities: Array, people: Array) -> float:
    """A smooth count of errors. The count itself is nothing for most weights, and so cannot choose."""
    theirs = np.arange(probabilities.shape[1]) == people[:, None]
    lead = probabilities[theirs] / np.where(theirs, 0, probabilities).max(axis=1)
    return float(np.sum(1 / (1 + lead**_SHARPNESS)))

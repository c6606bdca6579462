"""Score normalization: how much more alike than usual the people round a pair of faces are.

A calibration is measured on mixed adults. Children, one ethnic group, or people who all wear sunglasses score
higher with each other. The gallery shows by how much; where there is none, a shipped cohort does.
"""

from typing import NamedTuple

import numpy as np

from facewire.recognition.calibration import Calibration
from facewire.types import Array, Floats

NEIGHBOURS = 32
"""How many of the gallery's faces are asked."""

_NEAREST = 8  # Of those, the ones that give the excess. All of them give its trend.
_TREND = 0.3  # The share of the trend that is believed, since so few scores are noisy.
_GAIN = 1.1  # The smaller of two estimates is a little too low.
_DUPLICATES, _DUPLICATE_DECADES = 2, 3

_COHORT_NEAREST = 10
COHORT_RATE = 0.03  # An ordinary face's nearest in the cohort score what this share of pairs do.
_BLOCK = 4096


class Neighbours(NamedTuple):
    """A face's highest `scores` with the gallery's faces, falling, without those of the matched person.

    `owners` says whose each is, and `among` how many faces were scored.
    """

    scores: Floats
    owners: Array
    among: int


def gallery_excess(calibration: Calibration, neighbours: Neighbours, threshold: float) -> float:
    """How far the neighbours' scores lie above those expected at their ranks, carried on to `threshold`."""
    scores, owners, among = neighbours
    # Whoever scores this high is the same person under another name, and no sample of strangers.
    duplicates = owners[scores > threshold + _DUPLICATE_DECADES * calibration.decade]
    for owner in [*dict.fromkeys(duplicates.tolist())][:_DUPLICATES]:
        scores, owners = scores[owners != owner], owners[owners != owner]
    count = min(len(scores), NEIGHBOURS, int((among + 1) * calibration.rates[0]))
    if count < 2:
        return 0
    expected = calibration.measured(np.arange(1, count + 1) / (among + 1))
    excess, spread = scores[:count] - expected, expected - expected.mean()
    trend = excess @ spread / (spread @ spread or 1) if count > _NEAREST else 0
    return float(
        _GAIN * (excess[:_NEAREST].mean() + _TREND * trend * (threshold - expected[:_NEAREST].mean()))
    )


def cohort_excess(calibration: Calibration, cohort: Floats, a: Floats, b: Floats) -> float:
    """How much more than an ordinary face the two resemble their nearest in the cohort."""
    scores = np.einsum("ij,j", cohort, (a + b) / 2)  # A matrix product would start threads.
    return float(_excess(calibration, scores))


def cohort_excesses(calibration: Calibration, cohort: Floats, vectors: Floats) -> Array:
    """The same for each of many faces alone."""
    blocks = np.array_split(vectors, len(vectors) // _BLOCK + 1)
    return np.concatenate([_excess(calibration, block @ cohort.T) for block in blocks])


def _excess(calibration: Calibration, scores: Floats) -> Array:
    scores.partition(-_COHORT_NEAREST)
    return np.asarray(scores[..., -_COHORT_NEAREST:].mean(axis=-1) - calibration.threshold(COHORT_RATE))

"""The score that different people reach at each false-match rate, measured on real faces."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import combinations_with_replacement
from pathlib import Path

import numpy as np

from facewire.common import files
from facewire.errors import FacewireError, Reason
from facewire.types import Array, Floats

_FEWEST_PAIRS = 10  # A rate counts as measured once this many pairs pass its score.
_TRUSTED_PAIRS = 100  # Fewer are mostly chance, or one person under two names.
_TAIL_SPAN, _LEAST_TAIL_SPAN = 100, 4  # Of the rates whose scores give the slope of the tail.
_LEAST_RATE = 1e-300  # Divided among a gallery, a lower one can round to zero.
_BINS = 8192
_CHUNK = 512

WIDTHS = (8, 12, 16, 24, 48)
"""The face widths at which scores are measured. The last stands for all that are as wide or wider."""


@dataclass(frozen=True)
class Calibration:
    """`scores[i]` is passed by the share `rates[i]` of pairs of different people. The rates fall.

    `margins[i][j]` is how much higher those scores are between faces of `WIDTHS[i]` and `WIDTHS[j]`.
    """

    rates: list[float]
    scores: list[float]
    people: int
    pictures: int
    margins: list[list[float]] | None = None

    def margin(self, width: float, other: float) -> float:
        if not self.margins or min(width, other) >= WIDTHS[-1]:
            return 0
        return float(_weights(width) @ np.array(self.margins) @ _weights(other))

    def threshold(self, rate: float) -> float:
        """The score that the share `rate` of pairs of different people reach."""
        if rate >= self._lowest_trusted:
            return float(self.measured(rate))
        ceiling, start, slope = self._tail
        return ceiling * math.tanh(start + slope * math.log(self._lowest_trusted / max(rate, _LEAST_RATE)))

    def measured(self, rates: Array | float) -> Array:
        """The table itself, interpolated."""
        return np.asarray(np.interp(-np.log(rates), *self._table))

    @cached_property
    def decade(self) -> float:
        """How far the threshold rises for a tenth of the rate. A margin in this unit suits any model."""
        return (self.threshold(1e-4) - self.threshold(1e-2)) / 2

    @cached_property
    def _table(self) -> tuple[Array, Array]:
        return -np.log(self.rates), np.array(self.scores)

    @cached_property
    def _lowest_trusted(self) -> float:
        return min(self.rates[-1] * _TRUSTED_PAIRS / _FEWEST_PAIRS, self.rates[0] / _LEAST_TAIL_SPAN)

    @cached_property
    def _tail(self) -> tuple[float, float, float]:
        """An exponential tail in Fisher's z, continued from the last trusted decades.

        Real tails fall faster than that, so it errs on the strict side. Below the ceiling, the same picture
        twice still matches at any rate.
        """
        ceiling = max(1, 1.25 * max(map(abs, self.scores)))
        rates = np.array([min(self._lowest_trusted * _TAIL_SPAN, self.rates[0]), self._lowest_trusted])
        before, last = np.arctanh(self.measured(rates) / ceiling).tolist()
        return ceiling, last, (last - before) / math.log(rates[0] / rates[1])

    @classmethod
    def is_at(cls, path: Path) -> bool:
        try:
            return bool(cls.load(path))
        except FacewireError:
            return False

    def save(self, path: Path) -> None:
        files.write_atomic(path, json.dumps(asdict(self)).encode() + b"\n")

    @classmethod
    def load(cls, path: Path) -> Calibration:
        try:
            return cls(**json.loads(path.read_bytes()))
        except (OSError, ValueError, TypeError) as error:
            message = f"The calibration in {path} cannot be read. Run `facewire models calibrate` again."
            raise FacewireError(Reason.NOT_CALIBRATED, message) from error


def _weights(width: float) -> Array:
    """Of each of `WIDTHS`, in a linear interpolation."""
    places = np.arange(len(WIDTHS))
    return np.asarray(np.maximum(1 - abs(places - np.interp(width, WIDTHS, places)), 0))


def measure(vectors: Floats, people: Array) -> Calibration:
    """Score every pair of `vectors` whose entries in `people` differ."""
    rates, scores = _tail(vectors, vectors, people)
    return Calibration(rates, [float(f"{s:.4g}") for s in scores], len(set(people)), len(vectors))


def margins(by_width: Sequence[Floats], people: Array) -> list[list[float]]:
    """From the same faces' vectors at each of `WIDTHS`: the most that a well-measured rate's score rises."""
    rates, usual = _tail(by_width[-1], by_width[-1], people)
    used = np.array(rates) >= rates[-1] * 10
    table = np.zeros((len(by_width), len(by_width)))
    for i, j in combinations_with_replacement(range(len(by_width)), 2):
        table[i, j] = table[j, i] = (_tail(by_width[i], by_width[j], people)[1] - usual)[used].max(initial=0)
    return [row.tolist() for row in table.round(3)]


def _tail(first: Floats, second: Floats, people: Array) -> tuple[list[float], Array]:
    """Rates, and the score at each, between each row of `first` and the later rows of `second`."""
    reach = max(float(np.vecdot(each, each).max(initial=0)) for each in (first, second)) * 1.001
    counts = np.zeros(_BINS, np.int64)
    for start in range(0, len(people), _CHUNK):
        rows = np.arange(start, min(start + _CHUNK, len(people)))
        counted = (people[rows, None] != people[start:]) & (rows[:, None] < np.arange(start, len(people)))
        scores = (first[rows] @ second[start:].T)[counted]
        counts += np.bincount(((scores / reach + 1) * (_BINS / 2)).astype(np.intp), minlength=_BINS)
    pairs = int(counts.sum())
    if pairs < _FEWEST_PAIRS * 100:
        message = f"Calibrating needs at least {_FEWEST_PAIRS * 100} pairs of different people, not {pairs}."
        raise FacewireError(Reason.INVALID_ARGUMENT, message)
    lowest = _FEWEST_PAIRS / pairs
    rates = [rate for step in range(1, 48) if (rate := float(f"{10 ** (-step / 3):.3g}")) > lowest] + [lowest]
    passing = pairs - np.cumsum(counts)  # How many pairs lie above each bin.
    bins = np.searchsorted(-passing, -np.array(rates) * pairs)
    return rates, ((bins + 1) / (_BINS / 2) - 1) * reach


def well_labelled(vectors: Floats, people: Array) -> Array:
    """Which vectors to keep, of a set in which some people appear under two labels.

    A picture goes if its mean score with another person's pictures is as high as three pictures in four
    have with their own. `people` counts from 0. Only people with three pictures or more are evidence.
    """
    counts = np.bincount(people)
    sums = np.zeros((len(counts), vectors.shape[1]), np.float32)
    np.add.at(sums, people, vectors)
    known = counts[people] >= 3
    if not known.any():
        return ~known
    own = np.vecdot(vectors, sums[people] - vectors)[known] / (counts[people][known] - 1)
    means = np.where(counts[:, None] >= 3, sums / counts[:, None], 0).astype(np.float32)
    best_other = np.empty(len(vectors))
    for start in range(0, len(vectors), _CHUNK):
        rows = slice(start, start + _CHUNK)
        scores = vectors[rows] @ means.T
        np.put_along_axis(scores, people[rows, None], -np.inf, axis=1)
        best_other[rows] = scores.max(axis=1)
    return np.asarray(best_other < np.quantile(own, 0.25))

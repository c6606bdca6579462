"""From a few strangers' best scores to the score that a given share of all strangers would reach."""

from __future__ import annotations

import math

import numpy as np

from facewire.types import Array

_SHARE = 0.25  # Of the scores, the part that counts as the tail.
_FEWEST_IN_TAIL = 3


class Tail:
    """The higher of two prediction bounds: Student's, and that of an exponential tail, which allows for skew.

    One person's photos score alike, so both count people as the evidence, and rise when there are few.
    """

    def __init__(self, scores: Array, people: Array) -> None:
        self._people = len(np.unique(people))
        if self._people < 2:
            return
        self._mean, self._deviation = float(scores.mean()), float(scores.std(ddof=1))
        self._start = float(np.quantile(scores, 1 - _SHARE))
        high = scores >= self._start
        self._excess = float(scores[high].mean()) - self._start
        self._in_tail = max(len(np.unique(people[high])), _FEWEST_IN_TAIL)

    def threshold(self, rate: float) -> float:
        from scipy.special import stdtrit

        if self._people < 2:
            return math.inf
        student = -float(stdtrit(self._people - 1, rate)) * math.sqrt(1 + 1 / self._people)
        exponential = self._in_tail * math.expm1(math.log(_SHARE / rate) / self._in_tail)
        bound = max(self._mean + student * self._deviation, self._start + exponential * self._excess)
        # Just above it, so that a scorer which gives everyone the same score names nobody.
        return math.nextafter(bound, math.inf)

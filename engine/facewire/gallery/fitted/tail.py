"""From a few strangers' best scores to the score that a given share of all strangers would reach."""

import math

import numpy as np

from facewire.types import Array

_SHARE = 0.25  # Of the scores, the part that counts as the tail.
# With fewer photos than this a person, a best score is mostly one pair's, and counts for both of the pair.
_SCORES_EACH = 3
_LEAST_EVIDENCE, _LEAST_IN_TAIL = 2.5, 2


class Tail:
    """The higher of two prediction bounds: Student's, and that of an exponential tail, which allows for skew.

    One person's photos score alike, so both count people as the evidence, and rise when there are few.
    """

    def __init__(self, scores: Array, people: Array) -> None:
        self._usable = len(np.unique(people)) > 1
        if not self._usable:
            return
        self._people = max(_evidence(people), _LEAST_EVIDENCE)
        self._mean, self._deviation = float(scores.mean()), float(scores.std(ddof=1))
        self._start = float(np.quantile(scores, 1 - _SHARE))
        high = scores >= self._start
        self._excess = float(scores[high].mean()) - self._start
        self._in_tail = max(_evidence(people[high]), _LEAST_IN_TAIL)

    def threshold(self, rate: float) -> float:
        from scipy.special import stdtrit

        if not self._usable:
            return math.inf
        student = -float(stdtrit(self._people - 1, rate)) * math.sqrt(1 + 1 / self._people)
        exponential = self._in_tail * math.expm1(math.log(_SHARE / rate) / self._in_tail)
        return max(self._mean + student * self._deviation, self._start + exponential * self._excess)


def _evidence(people: Array) -> float:
    """How many independent scores these people's are worth."""
    return min(len(np.unique(people)), len(people) / _SCORES_EACH)

"""Measures that recipes and evaluations both report."""

from typing import SupportsFloat

import numpy as np

from facewire.types import Array


def percent(share: SupportsFloat) -> float:
    return round(100 * float(share), 2)


def rank_1(scores: Array, people: Array) -> float:
    """Leave-one-out identification: the share of photos whose best match shows the same person.

    `scores` is shaped (n, n). A photo with no face scores −∞ against all, and counts as an error.
    """
    others = np.where(np.eye(len(people), dtype=bool), -np.inf, scores)
    return float(np.mean((people[others.argmax(axis=1)] == people) & (others.max(axis=1) > -np.inf)))

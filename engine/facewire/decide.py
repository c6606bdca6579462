"""Turns scores into names."""

from __future__ import annotations

from collections.abc import Sequence

from facewire.models.calibration import Calibration
from facewire.settings import SEARCH_RATE, VERIFY_RATE
from facewire.types import Candidate

# A smaller collection is searched as if it had this many faces, so that by default no search is laxer
# than `verify`.
_FEWEST_FACES = round(SEARCH_RATE / VERIFY_RATE)


def threshold(calibration: Calibration, rate: float, enrolled: int | None = None) -> float:
    """The score to reach: for one pair, or for a search among `enrolled` faces.

    Each enrolled face is a chance to be mistaken, so a search divides its rate among them.
    """
    return calibration.threshold(rate if enrolled is None else rate / max(enrolled, _FEWEST_FACES))


def names(nearest: Sequence[Sequence[Candidate]], thresholds: Sequence[float]) -> list[str | None]:
    """Who each face of one picture is, given the score that each must reach.

    Of faces that match one person, only the best gets the name.
    """
    matches = [
        (found[0], face) for face, found in enumerate(nearest) if found and found[0].score >= thresholds[face]
    ]
    owners = {best.person: face for best, face in sorted(matches, key=lambda m: (m[0].score, -m[1]))}
    named = {face: person for person, face in owners.items()}
    return [named.get(face) for face in range(len(nearest))]

"""A track's embedded views, and whether two of them show one person.

Each level is a false-match rate, which the calibration turns into a cosine. Where there are two, they are for
the poorest views and for good ones: poor views of one person agree less.
"""

import math
from dataclasses import dataclass

import numpy as np

from facewire.recognition.calibration import Calibration
from facewire.recognition.observations import Observation
from facewire.types import Floats

_CONTRADICTS = (0.45, 1e-4)
_NEARLY_DECADES = 4  # Within this of a contradiction, a face may be turning into another, as in a dissolve.
_REJOINS = (0.1, 1e-5)  # After a break. Only a face that is where the track was may use the first.
_GOOD_ENOUGH = 0.5
_BEYOND_DOUBT = 1e-10


@dataclass(frozen=True, eq=False)
class View:
    """`vector` is the default recognizer's, and `direction` that at unit length. `calibration` is its too."""

    vector: Floats
    direction: Floats
    observation: Observation
    calibration: Calibration

    @classmethod
    def of(cls, vector: Floats, observation: Observation, calibration: Calibration) -> View:
        return cls(vector, vector / np.float32(math.sqrt(vector @ vector) or 1), observation, calibration)

    @property
    def weight(self) -> float:
        return self.observation.quality.score

    def cosine(self, other: View) -> float:
        return float(self.direction @ other.direction)

    def contradicts(self, other: View) -> bool:
        return self._lead(other, _CONTRADICTS, min(self.weight, other.weight)) < 0

    def nearly_contradicts(self, other: View) -> bool:
        """Poor views always agree little, so that says nothing."""
        goodness = min(self.weight, other.weight)
        near = _NEARLY_DECADES * self.calibration.decade * min(goodness / _GOOD_ENOUGH, 1)
        return self._lead(other, _CONTRADICTS, goodness) < near

    def rejoins(self, other: View, in_place: bool) -> bool:
        good = min(self.weight, other.weight) / _GOOD_ENOUGH if in_place else 1
        return self._lead(other, _REJOINS, min(good, 1)) >= 0

    def beyond_doubt(self, other: View) -> bool:
        """Whether what was found for `other`, its name too, holds for this view."""
        margin = self.calibration.margin(self.observation.width, other.observation.width)
        return self.cosine(other) >= self.calibration.threshold(_BEYOND_DOUBT) + margin

    def _lead(self, other: View, rates: tuple[float, float], goodness: float) -> float:
        poor, good = map(self.calibration.threshold, rates)
        return self.cosine(other) - (poor + goodness * (good - poor))

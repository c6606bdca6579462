"""How far to turn a refinement window, so that the detector sees a rolled head upright. In radians."""

import math

from facewire.detection import postprocessing
from facewire.detection.postprocessing import RawDetection
from facewire.models.manifest import Pose

_NOISE_IF_SMALL = math.radians(4)


class RollCorrection:
    def __init__(self, pose: Pose) -> None:
        self.tolerance = math.radians(pose.max_roll)
        self._gain = pose.roll_gain
        self._max_turn = math.radians(pose.max_turn)
        self._guess = math.radians(pose.guessed_roll)

    def next_turn(self, face: RawDetection) -> float:
        """The turn that should show it upright. It is the face's own if that one did."""
        roll = math.remainder(face.roll - face.turn, math.tau)
        if face.width < postprocessing.SMALL:
            roll = math.copysign(max(abs(roll) - _NOISE_IF_SMALL, 0), roll)
        if abs(roll) <= self.tolerance:
            return face.turn
        return face.turn + min(max(roll * self._gain, -self._max_turn), self._max_turn)

    def guesses(self, face: RawDetection) -> list[float]:
        """Other turns to try. A head that is rolled far scores low, and its landmarks show no roll at all."""
        return [face.turn - self._guess, face.turn + self._guess] if self._guess else []

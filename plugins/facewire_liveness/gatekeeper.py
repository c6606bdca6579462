"""The `liveness` attribute: passive presentation attack detection, for prints and screens."""

import math
from collections.abc import Mapping, Sequence
from itertools import accumulate, takewhile
from pathlib import Path
from statistics import fmean

from facewire.plugin import Attribute, Faces, Gatekeeper, Network, Reason, Refusal
from facewire_liveness import inputs

LIVENESS = Network("liveness", Path(__file__).parent / "data/liveness.onnx")
"""From `inputs.packed` to the log-odds of `live`, shaped (n, 1). `facewire train liveness` makes it."""

MIN_WIDTH = 32
FEWEST_FRAMES = 3

_SUREST = 20  # In log-odds. Up to here, they can be had back from a probability.
_UNSURE = Attribute("unsure")
_SPOOF = Refusal(Reason.NOT_LIVE, "The face seems to be on a print or a screen.")
_UNJUDGED = Refusal(
    Reason.NOT_LIVE,
    f"Liveness cannot be judged for a face that is under {MIN_WIDTH} pixels wide or is sent as aligned.",
    undecided=True,
)


class Liveness(Gatekeeper):
    """Adds `liveness`: `live`, `spoof` or `unsure`. Unless unsure, its value is the chance of `live`."""

    name = "liveness"
    networks = (LIVENESS,)
    memory = 10

    def __init__(self, strictness: float = 0) -> None:
        self._strictness = strictness

    def analyze(self, faces: Faces) -> list[dict[str, Attribute]]:
        said = [_UNSURE] * len(faces)
        rows = [i for i, width in enumerate(faces.native_size) if width >= MIN_WIDTH and not faces.aligned]
        if rows:
            scores = faces.run(LIVENESS, inputs.packed(faces.crops)[rows])[0]
            for row, (score,) in zip(rows, scores.tolist(), strict=True):
                said[row] = _attribute(score - self._strictness)
        return [{"liveness": each} for each in said]

    def weigh(self, frames: Sequence[Mapping[str, Attribute]]) -> dict[str, Attribute]:
        """A track is live if its last frame is, and its last two on average, its last three, and so on.

        So earlier frames can count against a face, but never make up for later ones: a photo that takes a
        person's place gains nothing from them.
        """
        chances = takewhile(
            lambda chance: chance is not None, (each["liveness"].value for each in frames[::-1])
        )
        scores = [math.log(chance / (1 - chance)) for chance in chances if chance]
        if len(scores) < FEWEST_FRAMES:
            return {"liveness": _UNSURE}
        mean = min(fmean(scores), fmean(scores[:FEWEST_FRAMES]))
        dipping = mean >= 0 and min(accumulate(scores)) < 0
        return {"liveness": _UNSURE if dipping else _attribute(mean)}

    def refusal(self, attributes: Mapping[str, Attribute]) -> Refusal | None:
        label = attributes["liveness"].label
        return None if label == "live" else _SPOOF if label == "spoof" else _UNJUDGED


def _attribute(score: float) -> Attribute:
    """A score that is not a number stays so, and the engine then fails the call."""
    chance = 1 / (1 + math.exp(-min(max(score, -_SUREST), _SUREST)))
    return Attribute("live" if score >= 0 else "spoof", max(chance, 1 - chance), chance)

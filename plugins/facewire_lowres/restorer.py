"""The `lowres` restorer: super-resolution of small faces, also called face hallucination."""

from pathlib import Path

import numpy as np

from facewire.plugin import Array, Faces, Network, Pixels, Restorer

LOWRES = Network("lowres", Path(__file__).parent / "data/lowres.onnx", bfloat16=True)
"""From `with_sides` to restored crops. `facewire train lowres` makes it."""

WIDEST = 24
"""Faces wider than this, in the pixels of their picture, are left as they are."""

_SPREAD = 0.2076  # Of the five landmarks round their middle, as a share of the crop's side.


class SuperResolution(Restorer):
    name = "lowres"
    version = "1"
    networks = (LOWRES,)

    def restore(self, crops: Pixels, faces: Faces) -> Pixels:
        small = faces.native_size < WIDEST + 0.5
        if not small.any():
            return crops
        restored, sides = crops.copy(), np.sqrt(faces.landmarks[small].var(axis=1).sum(axis=1)) / _SPREAD
        restored[small] = faces.run(LOWRES, with_sides(crops[small], sides))[0]
        return restored


def with_sides(crops: Pixels, sides: Array) -> Pixels:
    """The crops, with a fourth channel that tells how many real pixels lie along each one's side."""
    level = np.interp(np.log2(sides), [2.75, 5.25], [0, 255]).astype(np.uint8)
    return np.concatenate([crops, np.broadcast_to(level[:, None, None, None], (*crops.shape[:3], 1))], axis=3)

"""The eight ways in which a picture may be stored, by their EXIF numbers."""

from typing import cast

import cv2

from facewire.types import Pixels

TRANSPOSED = (5, 6, 7, 8)
_FLIPS = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}  # The `cv2.flip` code that each needs, once transposed.


def upright(pixels: Pixels, orientation: int) -> Pixels:
    if orientation in TRANSPOSED:
        pixels = cast(Pixels, cv2.transpose(pixels))
    return cast(Pixels, cv2.flip(pixels, _FLIPS[orientation])) if orientation in _FLIPS else pixels

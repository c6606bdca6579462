"""Makes the small faces of the protocols, as PNG files, from a photo and the face found in it."""

from pathlib import Path

import cv2
import numpy as np

from facewire import Face
from facewire.imaging import alignment, decoding
from facewire.types import Pixels


def small(path: Path, face: Face, size: int) -> bytes:
    """The face aligned to 112×112, and shrunk by area to `size` pixels a side."""
    return _png(
        alignment.resize(
            alignment.crop(decoding.decode(path.read_bytes()), np.array(face.landmarks)), size, size
        )
    )


def far(path: Path, face: Face, width: int) -> bytes:
    """The whole photo, shrunk by area until the face is `width` pixels wide."""
    picture, scale = decoding.decode(path.read_bytes()), width / face.box.width
    return _png(
        alignment.resize(picture.reduced(), round(picture.width * scale), round(picture.height * scale))
    )


def _png(pixels: Pixels) -> bytes:
    return cv2.imencode(".png", pixels)[1].tobytes()

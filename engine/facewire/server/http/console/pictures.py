"""Pictures made small for a screen."""

import base64
from dataclasses import dataclass

import cv2

from facewire.imaging import alignment, decoding
from facewire.types import Payload

SCREEN_SIDE, THUMBNAIL_SIDE = 1280, 192


@dataclass(frozen=True)
class Preview:
    """`jpeg` is in base64. `width` and `height` are the original's, in which boxes are given."""

    jpeg: str
    width: int
    height: int


def preview(image: Payload, side: int = SCREEN_SIDE) -> Preview:
    """Upright, and at most `side` pixels a side."""
    picture = decoding.decode(image)
    longest = max(picture.width, picture.height)
    pixels = picture.reduced(max(2 ** (longest // side).bit_length() // 2, 1))
    if (scale := side / max(pixels.shape)) < 1:
        pixels = alignment.resize(pixels, *(max(round(each * scale), 1) for each in pixels.shape[1::-1]))
    jpeg = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 82])[1].tobytes()
    return Preview(base64.b64encode(jpeg).decode(), picture.width, picture.height)

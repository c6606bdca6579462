"""Decoding: a payload becomes a `Picture`, whose pixels are made at the size that is asked for."""

from __future__ import annotations

import io
import threading
from contextlib import AbstractContextManager, nullcontext
from typing import cast

import cv2
import numpy as np
import pi_heif
import PIL.Image
from PIL.ExifTags import Base as Tag

from facewire import settings
from facewire.errors import FacewireError, Reason
from facewire.payloads import BYTES_A_PIXEL, as_shown, check_bytes, check_raw, check_sides, too_many_pixels
from facewire.stages import timed
from facewire.types import Payload, Pixels, RawImage

pi_heif.register_heif_opener()

FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "PPM", "AVIF", "HEIF")

_LARGE = 5_000_000
_LARGE_DECODES = threading.Semaphore(max(settings.cores() // 2, 1))

_JPEG_FLAGS = {
    1: cv2.IMREAD_COLOR,
    2: cv2.IMREAD_REDUCED_COLOR_2,
    4: cv2.IMREAD_REDUCED_COLOR_4,
    8: cv2.IMREAD_REDUCED_COLOR_8,
}
# EXIF orientations 5 to 8 are transposed first. Then each needs this `cv2.flip` code.
_FLIPS = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}
_TO_BGR = {"rgb": cv2.COLOR_RGB2BGR, "grey": cv2.COLOR_GRAY2BGR, "i420": cv2.COLOR_YUV2BGR_I420}


class Picture:
    """An upright picture, `width` by `height`, and the reductions of it that have been asked for."""

    def __init__(self, pixels: Pixels) -> None:
        self.height, self.width = pixels.shape[:2]
        self._reductions = {1: pixels}

    def reduced(self, factor: int = 1) -> Pixels:
        """The picture at 1/`factor` of its size, a power of two: uint8 BGR, shaped (height, width, 3)."""
        if factor not in self._reductions:
            self._reductions[factor] = self._reduce(factor)
        return self._reductions[factor]

    def _reduce(self, factor: int) -> Pixels:
        finer = self.reduced(factor // 2)
        height, width = (max(side // 2, 1) for side in finer.shape[:2])
        even = finer[: 2 * height, : 2 * width]
        return cast(Pixels, cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA))


class _Jpeg(Picture):
    """Decoded only as finely as someone needs, which for a large photo is most of the work."""

    def __init__(self, data: bytes, header: PIL.Image.Image) -> None:
        self._data = np.frombuffer(data, np.uint8)
        self._orientation = header.getexif().get(Tag.Orientation, 1)
        self._transposed = self._orientation in (5, 6, 7, 8)
        self.width, self.height = header.size[::-1] if self._transposed else header.size
        self._reductions = {}

    @timed("decode")
    def _reduce(self, factor: int) -> Pixels:
        if factor not in _JPEG_FLAGS or any(finer < factor for finer in self._reductions):
            return super()._reduce(factor)
        with _turn_to_decode(self.width * self.height // factor**2):
            pixels = cv2.imdecode(self._data, _JPEG_FLAGS[factor] | cv2.IMREAD_IGNORE_ORIENTATION)
        if pixels is None:
            raise FacewireError(Reason.BAD_IMAGE, "The picture is damaged or cut short.")
        if self._transposed:
            pixels = cv2.transpose(pixels)
        if self._orientation in _FLIPS:
            pixels = cv2.flip(pixels, _FLIPS[self._orientation])
        return cast(Pixels, pixels)


@timed("decode")
def decode(payload: Payload) -> Picture:
    if isinstance(payload, RawImage):
        check_raw(payload)
        return _from_raw(payload)
    check_bytes(len(payload))
    if not payload:
        raise FacewireError(Reason.BAD_IMAGE, "The picture is empty.")
    try:
        header = PIL.Image.open(io.BytesIO(payload), formats=FORMATS)
        jpeg = _Jpeg(payload, header) if header.format in ("JPEG", "MPO") else None
    except (PIL.Image.DecompressionBombError, PIL.Image.DecompressionBombWarning) as error:
        raise too_many_pixels() from error
    except Exception as error:  # Pillow's parsers raise all kinds.
        message = f"This is not a picture, or it is damaged. The formats read are {', '.join(FORMATS)}."
        raise FacewireError(Reason.BAD_IMAGE, message) from error
    check_sides(*header.size)
    if jpeg:
        return jpeg
    with _turn_to_decode(header.width * header.height):
        return _from_raw(as_shown(header))


def _turn_to_decode(pixels: int) -> AbstractContextManager[object]:
    """Decoding briefly takes several times a picture's memory, so few large ones are decoded at once."""
    return _LARGE_DECODES if pixels > _LARGE else nullcontext()


def _from_raw(raw: RawImage) -> Picture:
    pixels = np.frombuffer(raw.data, np.uint8).reshape(-1, raw.width, int(BYTES_A_PIXEL[raw.format]))
    return Picture(pixels if raw.format == "bgr" else cast(Pixels, cv2.cvtColor(pixels, _TO_BGR[raw.format])))

"""How a JPEG is read: by OpenCV, lazily, and at a reduced size where that is enough."""

import struct
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple, cast

import cv2
import numpy as np

from facewire import settings
from facewire.common.timing import timed
from facewire.errors import FacewireError, Reason
from facewire.imaging.formats import damaged
from facewire.imaging.jpeg_ending import END, MAX_SEGMENTS, SCAN, SEGMENT, without_trailer
from facewire.imaging.limits import check_sides, decode_slot
from facewire.imaging.orientation import TRANSPOSED, upright
from facewire.imaging.picture import Picture
from facewire.imaging.pil_images import orientation
from facewire.types import Pixels

SIGNATURE = b"\xff\xd8\xff"
_BASELINE, _PROGRESSIVE = (b"\xc0", b"\xc1", b"\xc9"), (b"\xc2", b"\xca")
_REDUCED = {
    1: cv2.IMREAD_COLOR,
    2: cv2.IMREAD_REDUCED_COLOR_2,
    4: cv2.IMREAD_REDUCED_COLOR_4,
    8: cv2.IMREAD_REDUCED_COLOR_8,
}


class _Header(NamedTuple):
    width: int
    height: int
    progressive: bool
    exif: bytes
    end: int


def _header(data: bytes) -> _Header:
    """Not Pillow's, which refuses 200 megapixels unless its limit is lifted for the whole process."""
    at, frame, exif = len(SIGNATURE) - 1, None, b""
    for _ in range(MAX_SEGMENTS):
        if not (found := SEGMENT.search(data, at)):
            break
        kind, at = found[1], found.start(2) + int.from_bytes(found[2])
        body = data[found.end() : at]
        if kind in _BASELINE + _PROGRESSIVE and len(body) > 4:
            height, width = struct.unpack_from(">xHH", body)
            frame = width, height, kind in _PROGRESSIVE
        elif kind == b"\xe1" and body.startswith(b"Exif\0"):
            exif = exif or body
        elif kind == b"\xda" and frame:
            return _Header(*frame, exif, at)
    raise damaged()


class JpegPicture(Picture):
    """Decoded only as finely as someone needs, which for a large photo is most of the work."""

    def __init__(self, data: bytes) -> None:
        width, height, self._progressive, exif, start = _header(data)
        # A progressive file is held whole while it is decoded, and each of its scans goes over all of it.
        check_sides(
            width, height, settings.MAX_PIXELS if self._progressive else settings.MAX_BASELINE_JPEG_PIXELS
        )
        if self._progressive and next(islice(SCAN.finditer(data), settings.MAX_JPEG_SCANS, None), None):
            message = f"The picture has more than {settings.MAX_JPEG_SCANS} progressive scans."
            raise FacewireError(Reason.TOO_LARGE, message, limit=str(settings.MAX_JPEG_SCANS))
        if not data.endswith(END):
            with decode_slot(width * height if self._progressive else 0):
                data = without_trailer(data, start, self._progressive)
        # The decoder would make up what is missing. Each block of 64 pixels takes a bit at least.
        if 8 * (len(data) - start) < width * height / 64:
            raise damaged()
        self._data = np.frombuffer(data, np.uint8)
        self._orientation = orientation(exif)
        self.width, self.height = (height, width) if self._orientation in TRANSPOSED else (width, height)
        self._reductions = {}
        self._variants: dict[tuple[int, int], Pixels] = {}

    def variants(self, factor: int) -> Iterator[Pixels]:
        """The decoder's own reductions differ slightly from those made by halving a finer one."""
        yield self.reduced(factor)
        for first in sorted(_REDUCED, reverse=True) if factor > 1 else ():
            if first <= factor and self.width * self.height <= settings.MAX_PIXELS * first**2:
                if (first, factor) not in self._variants:
                    self._variants[first, factor] = Picture(self._decoded(first)).reduced(factor // first)
                yield self._variants[first, factor]

    @timed("decode")
    def _reduce(self, factor: int) -> Pixels:
        if factor not in _REDUCED or any(finer < factor for finer in self._reductions):
            return super()._reduce(factor)
        return self._decoded(factor)

    def _decoded(self, factor: int) -> Pixels:
        with decode_slot(self.width * self.height // (1 if self._progressive else factor**2)):
            pixels = cv2.imdecode(self._data, _REDUCED[factor] | cv2.IMREAD_IGNORE_ORIENTATION)
        if pixels is None:
            raise damaged()
        return upright(cast(Pixels, pixels), self._orientation)

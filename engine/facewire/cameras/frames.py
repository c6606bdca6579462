"""A decoded video frame, which becomes an upright picture only if it is used."""

import struct
import threading
from typing import cast

import av
from av.sidedata.sidedata import Type as SideData
from av.video.reformatter import ColorRange, VideoReformatter

from facewire.errors import FacewireError, Reason
from facewire.imaging.orientation import upright
from facewire.types import Pixels, RawImage

_BT601 = (2, 5, 6)  # FFmpeg's colour spaces: unspecified, BT.470 BG and SMPTE 170M.
# EXIF's orientations, by whether a display matrix swaps the axes, and then reverses x and reverses y.
_ORIENTATIONS = {
    (False, False, False): 1,
    (False, True, False): 2,
    (False, True, True): 3,
    (False, False, True): 4,
    (True, False, False): 5,
    (True, True, False): 6,
    (True, True, True): 7,
    (True, False, True): 8,
}


class Converter:
    """Makes one stream's frames what a player shows. `pixel_aspect` is a pixel's width over its height."""

    def __init__(self, pixel_aspect: float) -> None:
        self._pixel_aspect = pixel_aspect
        self._reformatter = VideoReformatter()
        self._lock = threading.Lock()  # An abandoned stream's thread may still be converting.

    def __call__(self, frame: av.VideoFrame) -> RawImage:
        """The decoder's own planes if the engine converts them correctly, and otherwise BGR."""
        width, height = round(frame.width * self._pixel_aspect), frame.height
        orientation = _orientation(frame)
        if (
            frame.format.name == "yuv420p"
            and frame.color_range != ColorRange.JPEG
            and frame.colorspace in _BT601
            and (width, orientation) == (frame.width, 1)
            and not (width % 2 or height % 2)
        ):
            return RawImage(frame.to_ndarray().tobytes(), width, height, "i420")
        try:
            with self._lock:
                converted = self._reformatter.reformat(frame, width, height, "bgr24", threads=1)
        except av.FFmpegError as error:
            raise FacewireError(Reason.BAD_IMAGE, "The video's colours cannot be converted.") from error
        pixels = upright(cast(Pixels, converted.to_ndarray()), orientation)
        return RawImage(pixels.tobytes(), pixels.shape[1], pixels.shape[0])


class TimedFrame:
    """`time` is in seconds: from the start of a file, or for a camera since 1970.

    Most of a fast camera's frames are dropped, so `image` is made when it is first asked for.
    """

    def __init__(self, frame: av.VideoFrame, convert: Converter, time: float) -> None:
        self._picture: av.VideoFrame | RawImage = frame
        self._convert = convert
        self.time = time

    @property
    def image(self) -> RawImage:
        if not isinstance(picture := self._picture, RawImage):
            picture = self._picture = self._convert(picture)
        return picture


def _orientation(frame: av.VideoFrame) -> int:
    """A display matrix shows the pixel (x, y) at (ax + cy, bx + dy)."""
    if (matrix := frame.side_data.get(SideData.DISPLAYMATRIX)) is None:
        return 1
    a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
    swapped = abs(b) > abs(a)
    return _ORIENTATIONS[(True, c < 0, b < 0) if swapped else (False, a < 0, d < 0)]

"""How a HEIC is read: FFmpeg decodes its tiles, which are then joined, cropped and turned.

PyAV offers a HEIF file's tiles as separate streams, without their layout, so `heif_items` reads that.
"""

import math
from collections.abc import Iterator
from typing import cast

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Interpolation, VideoReformatter

from facewire import settings
from facewire.errors import FacewireError, Reason
from facewire.imaging.formats import damaged, unreadable
from facewire.imaging.heif_items import Contents, Fields, Item
from facewire.imaging.limits import check_sides, decode_slot
from facewire.imaging.orientation import upright
from facewire.types import Pixels

_ALPHA = (b"urn:mpeg:hevc:2015:auxid:1\0", b"urn:mpeg:mpegB:cicp:systems:auxiliary:alpha\0")
_ORIENTATIONS = {b"irot": (1, 8, 3, 6), b"imir": (4, 2)}  # As EXIF numbers them, by the property's value.
_PADDING = 128  # An encoder rounds a picture's sides up to whole blocks.
_MAX_TILES = 4096
_EXACT = Interpolation.BILINEAR | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT


def read(data: bytes) -> Pixels:
    """The primary picture as a viewer shows it: uint8 BGR, on white if it is transparent."""
    try:
        contents = Contents(data)
        width, height = contents.primary.size
        check_sides(width, height)
        with decode_slot(width * height):
            pixels = _shown(contents.primary, "bgr24")
            if alpha := next(_alpha_planes(contents), None):
                pixels = _on_white(pixels, _shown(alpha, "gray"))
    except (ValueError, LookupError, ArithmeticError, av.FFmpegError) as error:
        raise damaged() from error
    check_sides(pixels.shape[1], pixels.shape[0])
    return pixels


def _alpha_planes(contents: Contents) -> Iterator[Item]:
    for item in contents.items.values():
        belongs = contents.primary in item.references.get(b"auxl", [])
        if belongs and item.properties.get(b"auxC", b"")[4:].startswith(_ALPHA):
            yield item


def _on_white(pixels: Pixels, alpha: Pixels) -> Pixels:
    opacity = cv2.cvtColor(cv2.resize(alpha, pixels.shape[1::-1]), cv2.COLOR_GRAY2BGR)
    return ~cast(Pixels, cv2.multiply(~pixels, opacity, scale=1 / 255))


def _shown(item: Item, format: str) -> Pixels:
    """The properties turn a HEIC. Its EXIF tag only repeats them."""
    pixels = _joined(item, format)
    for kind, body in item.properties.items():
        if kind == b"clap":
            pixels = _cropped(pixels, Fields(body))
        elif choices := _ORIENTATIONS.get(kind):
            pixels = upright(pixels, choices[body[0] % len(choices)])
    return np.ascontiguousarray(pixels)


def _cropped(pixels: Pixels, aperture: Fields) -> Pixels:
    """A clean aperture is a size, and its centre's offset from the picture's, in fractions."""
    width, height, right, down = (aperture.number(4, signed=True) / aperture.number(4) for _ in range(4))
    left = max(math.floor(right + (pixels.shape[1] - width) / 2), 0)
    top = max(math.floor(down + (pixels.shape[0] - height) / 2), 0)
    if not (cropped := pixels[top : top + round(height), left : left + round(width)]).size:
        raise ValueError("The crop is empty.")
    return cropped


def _joined(item: Item, format: str) -> Pixels:
    width, height = item.size
    check_sides(width, height)
    tiles, columns = [item], 1
    if item.kind == b"grid":
        tiles, columns = item.references[b"dimg"], item.data[3] + 1
    if any(tile.kind != b"hvc1" for tile in tiles):
        raise unreadable("a HEIF file of another kind than HEIC or AVIF")
    _check_tiles(tiles, columns, width, height)
    across, down = tiles[0].size
    pixels = np.empty((height, width, 3) if format == "bgr24" else (height, width), np.uint8)
    reformatter = VideoReformatter()
    for number, (tile, frame) in enumerate(zip(tiles, _decoded(tiles), strict=True)):
        if colour := tile.properties.get(b"nclx") or item.properties.get(b"nclx"):
            frame.colorspace = int.from_bytes(colour[8:10])
            frame.color_range = ColorRange.JPEG if colour[10] >> 7 else ColorRange.MPEG
        frame.color_trc = frame.color_primaries = 2  # Unspecified: as with a JPEG, no profile is applied.
        converted = reformatter.reformat(frame, format=format, interpolation=_EXACT, threads=1)
        row, column = divmod(number, columns)
        place = pixels[row * down : (row + 1) * down, column * across : (column + 1) * across]
        place[:] = converted.to_ndarray()[: place.shape[0], : place.shape[1]]
    return pixels


def _check_tiles(tiles: list[Item], columns: int, width: int, height: int) -> None:
    """They must cover the picture, and take little more work than a picture of the largest size."""
    across, down = tiles[0].size
    if len(tiles) > _MAX_TILES:
        message = f"The picture has more than {_MAX_TILES} tiles."
        raise FacewireError(Reason.TOO_LARGE, message, limit=str(_MAX_TILES))
    check_sides(columns * across, len(tiles) // columns * down, 2 * settings.MAX_PIXELS)
    if len(tiles) % columns or columns * across < width or len(tiles) // columns * down < height:
        raise ValueError("The tiles do not cover the picture.")
    if sum(tile.length + len(tile.properties[b"hvcC"]) for tile in tiles) > settings.MAX_IMAGE_BYTES:
        raise ValueError("The tiles overlap in the file.")


def _decoded(tiles: list[Item]) -> Iterator[av.VideoFrame]:
    """A decoder refuses, before it takes the memory, a tile that is larger than the file says."""
    most = math.prod(side + _PADDING for side in tiles[0].size)
    for tile in tiles:
        decoder = av.CodecContext.create("hevc", "r")
        decoder.extradata, decoder.thread_count = tile.properties[b"hvcC"], 1
        decoder.options = {"max_pixels": str(most), "err_detect": "explode"}
        (frame,) = *decoder.decode(av.Packet(tile.data)), *decoder.decode(None)
        yield frame

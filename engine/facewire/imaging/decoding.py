"""From a payload to a `Picture`, by the reader of its format."""

from typing import cast

import cv2
import numpy as np
import PIL.Image

from facewire.common.timing import timed
from facewire.errors import FacewireError, Reason
from facewire.imaging import formats, jpeg, png_and_others
from facewire.imaging.inputs import BYTES_PER_PIXEL, check_raw, to_payload
from facewire.imaging.limits import check_bytes
from facewire.imaging.picture import Picture
from facewire.types import Image, Payload, Pixels, RawImage

_TO_BGR = {"rgb": cv2.COLOR_RGB2BGR, "grey": cv2.COLOR_GRAY2BGR, "i420": cv2.COLOR_YUV2BGR_I420}


@timed("decode")
def decode(payload: Payload) -> Picture:
    if isinstance(payload, RawImage):
        check_raw(payload)
        return _from_raw(payload)
    check_bytes(len(payload))
    if not payload:
        raise FacewireError(Reason.BAD_IMAGE, "The picture is empty.")
    if payload.startswith(jpeg.SIGNATURE):
        return jpeg.JpegPicture(payload)
    formats.check_readable(payload[: formats.HEAD])
    if formats.HEIF.match(payload) and not formats.AVIF.match(payload):
        return _from_heic(payload)
    return _from_raw(png_and_others.read(payload))


def to_pil(image: Image) -> PIL.Image.Image:
    """Any picture as the engine sees it, in RGB. Pillow itself opens no HEIC, and turns no JPEG upright."""
    return PIL.Image.fromarray(cv2.cvtColor(decode(to_payload(image)).reduced(), cv2.COLOR_BGR2RGB))


def _from_heic(data: bytes) -> Picture:
    try:
        from facewire.imaging import heic  # PyAV is slow to load, and may have been left out for its licence.
    except ModuleNotFoundError as error:
        message = "This is a HEIC file, which cannot be read without PyAV: pip install av"
        raise FacewireError(Reason.BAD_IMAGE, message) from error
    return Picture(heic.read(data))


def _from_raw(raw: RawImage) -> Picture:
    pixels = np.frombuffer(raw.data, np.uint8).reshape(-1, raw.width, int(BYTES_PER_PIXEL[raw.format]))
    return Picture(pixels if raw.format == "bgr" else cast(Pixels, cv2.cvtColor(pixels, _TO_BGR[raw.format])))

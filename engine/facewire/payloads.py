"""From whatever a caller hands over to the two forms in which a picture travels."""

from __future__ import annotations

import os
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.ImageOps

from facewire.errors import FacewireError, Reason
from facewire.settings import MAX_IMAGE_BYTES, MAX_PIXELS, MIN_SIDE
from facewire.types import Array, Image, Payload, RawImage

BYTES_A_PIXEL = {"bgr": 3, "rgb": 3, "grey": 1, "i420": 1.5}


def to_payload(image: Image) -> Payload:
    """A private copy of `image`: the caller may reuse its buffer as soon as this returns."""
    match image:
        case bytes() | bytearray() | memoryview():
            check_bytes(len(image))
            return bytes(image)
        case RawImage():
            check_raw(image)
            return RawImage(bytes(image.data), image.width, image.height, image.format)
        case str() | os.PathLike():
            return _read(Path(image))
        case PIL.Image.Image():
            raw = as_shown(image)
            check_bytes(len(raw.data))
            return raw
        case np.ndarray():
            return _from_array(image)
    raise FacewireError(
        Reason.BAD_IMAGE, f"Expected bytes, a path, a PIL image or an array, not {type(image).__name__}."
    )


def check_bytes(size: int) -> None:
    if size > MAX_IMAGE_BYTES:
        message = f"The picture takes {size / 2**20:.0f} MiB; the limit is {MAX_IMAGE_BYTES // 2**20} MiB."
        raise FacewireError(Reason.TOO_LARGE, message, limit=str(MAX_IMAGE_BYTES))


def check_raw(raw: RawImage) -> None:
    check_bytes(len(raw.data))
    check_sides(raw.width, raw.height)
    if raw.format not in BYTES_A_PIXEL:
        raise FacewireError(
            Reason.BAD_IMAGE, f"A raw frame's format must be one of {', '.join(BYTES_A_PIXEL)}."
        )
    if raw.format == "i420" and (raw.width % 2 or raw.height % 2):
        raise FacewireError(Reason.BAD_IMAGE, "An I420 frame must have an even width and height.")
    expected = int(raw.width * raw.height * BYTES_A_PIXEL[raw.format])
    if len(raw.data) != expected:
        raise FacewireError(
            Reason.BAD_IMAGE,
            f"A {raw.width}×{raw.height} {raw.format} frame takes {expected} bytes, not {len(raw.data)}.",
        )


def check_sides(width: int, height: int) -> None:
    if min(width, height) < MIN_SIDE:
        message = f"The picture is {width}×{height}; each side must have at least {MIN_SIDE} pixels."
        raise FacewireError(Reason.BAD_IMAGE, message)
    if width * height > MAX_PIXELS:
        raise too_many_pixels()


def too_many_pixels() -> FacewireError:
    message = f"The picture has more than {MAX_PIXELS // 10**6} megapixels."
    return FacewireError(Reason.TOO_LARGE, message, limit=str(MAX_PIXELS))


def as_shown(image: PIL.Image.Image) -> RawImage:
    """The pixels that a viewer shows: turned by the EXIF tag, 8 bits deep, and on white if transparent."""
    check_sides(*image.size)
    try:
        image = PIL.ImageOps.exif_transpose(image)
        if image.mode.startswith(("I", "F")):
            image = _eight_bit(image)
        if image.has_transparency_data:
            image = PIL.Image.alpha_composite(
                PIL.Image.new("RGBA", image.size, "white"), image.convert("RGBA")
            )
        return RawImage(image.convert("RGB").tobytes("raw", "BGR"), *image.size)
    except Exception as error:  # Pillow decodes here, and its decoders raise all kinds.
        raise FacewireError(Reason.BAD_IMAGE, f"The picture is damaged or cut short: {error}") from error


def _eight_bit(image: PIL.Image.Image) -> PIL.Image.Image:
    """Deep grey pictures seldom say how many of their bits are in use, so the brightest becomes white."""
    values = np.nan_to_num(np.asarray(image, np.float32)).clip(min=0)
    return PIL.Image.fromarray((values * (255 / (values.max() or 1))).round().astype(np.uint8))


def _read(path: Path) -> bytes:
    try:
        check_bytes(path.stat().st_size)
        with path.open("rb") as file:
            data = file.read(MAX_IMAGE_BYTES + 1)  # A pipe or a device has no size to check first.
    except (OSError, ValueError) as error:
        raise FacewireError(Reason.BAD_IMAGE, f"The file cannot be read: {error}") from error
    check_bytes(len(data))
    return data


def _from_array(array: Array) -> RawImage:
    channels = array.shape[2] if array.ndim == 3 else 1
    if array.dtype != np.uint8 or array.ndim not in (2, 3) or channels not in (1, 3, 4):
        raise FacewireError(
            Reason.BAD_IMAGE,
            "An array must be uint8, shaped (height, width) or (height, width, 1, 3 or 4); "
            f"this one is {array.dtype}, shaped {array.shape}.",
        )
    if channels == 4:
        array = array[..., :3]  # Screen grabs leave the fourth channel at zero, so it is not alpha.
    check_bytes(array.size)
    return RawImage(array.tobytes(), array.shape[1], array.shape[0], "grey" if channels == 1 else "bgr")

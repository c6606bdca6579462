"""From whatever a caller hands over to the two forms in which a picture travels."""

import operator
import os
from contextlib import suppress
from pathlib import Path

import numpy as np
import PIL.Image

from facewire.errors import FacewireError, Reason
from facewire.imaging.limits import check_bytes, check_sides
from facewire.imaging.pil_images import as_shown
from facewire.types import Array, BinaryFile, Image, Payload, RawImage

BYTES_PER_PIXEL = {"bgr": 3, "rgb": 3, "grey": 1, "i420": 1.5}
_PART = 16 * 2**20


def to_payload(image: Image) -> Payload:
    """A private copy of `image`: the caller may reuse its buffer as soon as this returns."""
    match image:
        case bytes() | bytearray() | memoryview():
            check_bytes(len(image))
            return bytes(image)
        case RawImage():
            return _copied(image)
        case str() | os.PathLike():
            return _read(Path(image))
        case PIL.Image.Image():
            return as_shown(image)
        case np.ndarray():
            return _from_array(image)
        case BinaryFile():
            return _read(image)
    raise FacewireError(
        Reason.BAD_IMAGE,
        f"Expected bytes, a path, an open file, a PIL image or an array, not {type(image).__name__}.",
    )


def check_raw(raw: RawImage) -> None:
    check_bytes(len(raw.data))
    check_sides(raw.width, raw.height)
    if not isinstance(raw.format, str) or raw.format not in BYTES_PER_PIXEL:
        raise FacewireError(
            Reason.BAD_IMAGE, f"A raw frame's format must be one of {', '.join(BYTES_PER_PIXEL)}."
        )
    if raw.format == "i420" and (raw.width % 2 or raw.height % 2):
        raise FacewireError(Reason.BAD_IMAGE, "An I420 frame must have an even width and height.")
    expected = int(raw.width * raw.height * BYTES_PER_PIXEL[raw.format])
    if len(raw.data) != expected:
        raise FacewireError(
            Reason.BAD_IMAGE,
            f"A {raw.width}×{raw.height} {raw.format} frame takes {expected} bytes, not {len(raw.data)}.",
        )


def _read(source: Path | BinaryFile) -> bytes:
    try:
        if not isinstance(source, Path):
            return _contents(source)
        check_bytes(source.stat().st_size)
        with source.open("rb") as file:
            return _contents(file)
    except (OSError, ValueError, EOFError) as error:
        raise FacewireError(Reason.BAD_IMAGE, f"The file cannot be read: {error}") from error


def _contents(file: BinaryFile) -> bytes:
    """From its start if it can seek, since one that was just written, or looked into, stands elsewhere."""
    if not isinstance(nothing := file.read(0), bytes | bytearray):
        message = (
            'The file is open in text mode. Open it with "rb".'
            if isinstance(nothing, str)
            else f"The file's read() gives {type(nothing).__name__}, not bytes."
        )
        raise FacewireError(Reason.BAD_IMAGE, message)
    with suppress(AttributeError, OSError):
        file.seek(0)  # type: ignore[attr-defined]
    parts, size = [], 0
    while part := file.read(_PART):  # A pipe or a device has no size to check first.
        parts.append(part)
        check_bytes(size := size + len(part))
    return b"".join(parts)


def _copied(raw: RawImage) -> RawImage:
    try:
        data, width, height = memoryview(raw.data), operator.index(raw.width), operator.index(raw.height)
    except (TypeError, ValueError) as error:
        message = "A raw frame needs bytes, and a width and height that are integers."
        raise FacewireError(Reason.BAD_IMAGE, message) from error
    check_bytes(data.nbytes)
    copy = RawImage(raw.data if type(raw.data) is bytes else data.tobytes(), width, height, raw.format)
    check_raw(copy)
    return copy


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

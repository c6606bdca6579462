"""How large a picture may be, and how many large ones are decoded at once."""

import threading
from contextlib import AbstractContextManager, nullcontext

from facewire import settings
from facewire.errors import FacewireError, Reason
from facewire.settings import MAX_IMAGE_BYTES, MAX_PIXELS, MAX_SIDE, MIN_SIDE

_LARGE = 5_000_000
_LARGE_DECODES = threading.Semaphore(max(settings.cores() // 2, 1))


def check_bytes(size: int) -> None:
    if size > MAX_IMAGE_BYTES:
        message = f"The picture takes {size / 2**20:.0f} MiB; the limit is {MAX_IMAGE_BYTES // 2**20} MiB."
        raise FacewireError(Reason.TOO_LARGE, message, limit=str(MAX_IMAGE_BYTES))


def check_sides(width: int, height: int, max_pixels: int = MAX_PIXELS) -> None:
    if min(width, height) < MIN_SIDE:
        message = f"The picture is {width}×{height}; each side must have at least {MIN_SIDE} pixels."
        raise FacewireError(Reason.BAD_IMAGE, message)
    if width * height > max_pixels:
        raise too_many_pixels(max_pixels)
    if max(width, height) > MAX_SIDE:
        message = f"The picture is {width}×{height}; no side may have more than {MAX_SIDE} pixels."
        raise FacewireError(Reason.TOO_LARGE, message, limit=str(MAX_SIDE))


def too_many_pixels(limit: int = MAX_PIXELS) -> FacewireError:
    message = f"The picture has more than {limit // 10**6} megapixels."
    return FacewireError(Reason.TOO_LARGE, message, limit=str(limit))


def decode_slot(pixels: int) -> AbstractContextManager[object]:
    """Decoding briefly takes several times a picture's memory, so few large ones are decoded at once."""
    return _LARGE_DECODES if pixels > _LARGE else nullcontext()

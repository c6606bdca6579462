"""How every format but JPEG and HEIC is read: whole, by Pillow."""

import io
import math

import PIL.Image

from facewire.errors import FacewireError, Reason
from facewire.imaging import formats, tiff
from facewire.imaging.limits import check_sides, decode_slot, too_many_pixels
from facewire.imaging.pil_images import as_shown
from facewire.types import RawImage

_FORMATS = [name for name in formats.READ if name not in ("JPEG", "HEIF")]


class _BoundedFile(io.BytesIO):
    """Pillow looks for the rest of a broken header byte by byte, in Python. This cuts the search short."""

    reads_left: float = 100_000

    def read(self, size: int | None = -1, /) -> bytes:
        self.reads_left -= 1
        return super().read(size) if self.reads_left > 0 else b""


def read(data: bytes) -> RawImage:
    data, negative = tiff.photo(data) if formats.TIFF.match(data) else (data, False)
    file = _BoundedFile(data)
    try:
        header = PIL.Image.open(file, formats=_FORMATS)
    except (PIL.Image.DecompressionBombError, PIL.Image.DecompressionBombWarning) as error:
        raise too_many_pixels() from error
    except Exception as error:  # Pillow's parsers raise all kinds.
        message = f"This is not a picture, or it is damaged. The formats read are {', '.join(formats.READ)}."
        raise FacewireError(Reason.BAD_IMAGE, message) from error
    check_sides(*header.size)
    file.reads_left = math.inf
    with decode_slot(header.width * header.height):
        return as_shown(header, negative)

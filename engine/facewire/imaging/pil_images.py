"""A Pillow image as a viewer shows it: EXIF orientation, bit depth and transparency."""

import numpy as np
import PIL.Image
from PIL.ExifTags import Base as Tag

from facewire.errors import FacewireError, Reason
from facewire.imaging.limits import check_sides
from facewire.types import RawImage

_TO_UPRIGHT = {
    2: PIL.Image.Transpose.FLIP_LEFT_RIGHT,
    3: PIL.Image.Transpose.ROTATE_180,
    4: PIL.Image.Transpose.FLIP_TOP_BOTTOM,
    5: PIL.Image.Transpose.TRANSPOSE,
    6: PIL.Image.Transpose.ROTATE_270,
    7: PIL.Image.Transpose.TRANSVERSE,
    8: PIL.Image.Transpose.ROTATE_90,
}


def orientation(source: PIL.Image.Image | bytes) -> int:
    """The tag of a picture, or of its EXIF block. As in a viewer, one that is damaged counts as upright."""
    try:
        if isinstance(source, bytes):
            (exif := PIL.Image.Exif()).load(source)
        else:
            exif = source.getexif()
        return int(exif.get(Tag.Orientation, 1))
    except Exception:  # Pillow's parsers raise all kinds.
        return 1


def as_shown(image: PIL.Image.Image, negative: bool = False) -> RawImage:
    """The pixels that a viewer shows: turned by the EXIF tag, 8 bits deep, and on white if transparent.

    A grey picture of more than 8 bits is inverted if it is `negative`, or is a TIFF that says so.
    """
    check_sides(*image.size)
    try:
        image.load()  # Before the tag is read, since this turns a TIFF and removes its tag.
        turn = _TO_UPRIGHT.get(orientation(image))
        if image.mode.startswith(("I", "F")):
            white_is_zero = getattr(image, "tag_v2", {}).get(Tag.PhotometricInterpretation) == 0
            image = _eight_bit(image, negative or white_is_zero)
        image = _on_white(image) if image.has_transparency_data else _in_mode(image, "RGB")
        if turn is not None:
            image = image.transpose(turn)
        return RawImage(image.tobytes("raw", "BGR"), *image.size)
    except Exception as error:  # Pillow decodes here, and its decoders raise all kinds.
        raise FacewireError(Reason.BAD_IMAGE, f"The picture is damaged or cut short: {error}") from error


def _in_mode(image: PIL.Image.Image, mode: str) -> PIL.Image.Image:
    """`convert` copies even what needs no converting."""
    return image if image.mode == mode else image.convert(mode)


def _on_white(image: PIL.Image.Image) -> PIL.Image.Image:
    image, white = _in_mode(image, "RGBA"), PIL.Image.new("RGB", image.size, "white")
    white.paste(image, mask=image)
    return white


def _eight_bit(image: PIL.Image.Image, negative: bool) -> PIL.Image.Image:
    """Deep grey pictures seldom say how many of their bits are in use, so the brightest becomes white."""
    values = np.nan_to_num(np.asarray(image, np.float32)).clip(min=0)
    if negative:
        values = values.max() - values
    return PIL.Image.fromarray((values * (255 / (values.max() or 1))).round().astype(np.uint8))

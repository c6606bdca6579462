"""Saves pictures with a mark, by which a later run knows that it may replace them."""

import io
from pathlib import Path

import PIL.Image
from PIL import ExifTags

from facewire.common import files

_SOFTWARE = "facewire"


def save(picture: PIL.Image.Image, path: Path) -> None:
    """In the format that the suffix names."""
    exif = PIL.Image.Exif()
    exif[ExifTags.Base.Software] = _SOFTWARE
    buffer = io.BytesIO()
    picture.save(buffer, PIL.Image.registered_extensions()[path.suffix.lower()], quality=92, exif=exif)
    real = target(path)
    real.parent.mkdir(parents=True, exist_ok=True)
    real.unlink(missing_ok=True)  # Another hard link to it keeps the earlier picture.
    real.write_bytes(buffer.getvalue())


def target(path: Path) -> Path:
    """Where `save` would write. Raises if somebody else's file is there."""
    return files.replaceable(path, is_ours, "a picture that facewire drew")


def is_ours(path: Path) -> bool:
    try:
        with PIL.Image.open(path, formats=("JPEG", "PNG")) as picture:
            return picture.getexif().get(ExifTags.Base.Software) == _SOFTWARE
    except Exception:  # Pillow's parsers raise all kinds.
        return False

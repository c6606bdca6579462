"""A face cut from its photo, for people to look at and for `enroll` to take."""

from pathlib import Path

import PIL.Image
from PIL import ImageDraw

from facewire.archive.catalogue import Sighting
from facewire.imaging import alignment, decoding
from facewire.imaging.inputs import to_payload
from facewire.imaging.picture import Picture
from facewire.recognition.quality import MIN_WIDTH

_MARGIN = 0.2  # Enough to detect the face again.
_MOST_SIDE = 256
_CORNERS = (0, 0), (1, 0), (1, 1), (0, 1)
_LEAST_WIDTH = 1.25 * MIN_WIDTH  # A face's box in its crop may be somewhat narrower.


def is_enrollable(face: Sighting) -> bool:
    return face.box.width >= _LEAST_WIDTH


def read(photo: Path) -> Picture:
    return decoding.decode(to_payload(photo))


def cut(picture: Picture, face: Sighting) -> PIL.Image.Image:
    """Upright and centred, with other faces covered, so that none of them is enrolled in its place.

    It is never enlarged, since thresholds depend on a face's true size.
    """
    centre, side = alignment.placement(alignment.points(face.landmarks))
    side *= 1 + 2 * _MARGIN
    size = min(round(abs(side)), _MOST_SIDE)
    pixels = alignment.cut(picture, centre, side, size)
    covered = PIL.Image.new("1", (size, size))
    for box in sorted(face.boxes, key=lambda box: box == face.box):
        corners = (complex(box.x + right * box.width, box.y + down * box.height) for right, down in _CORNERS)
        placed = (((corner - centre) / side + 0.5 + 0.5j) * size for corner in corners)
        ImageDraw.Draw(covered).polygon([(at.real, at.imag) for at in placed], fill=int(box != face.box))
    crop = PIL.Image.fromarray(alignment.to_rgb(pixels[None])[0])
    crop.paste("grey", mask=covered)
    return crop

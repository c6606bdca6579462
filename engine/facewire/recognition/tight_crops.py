"""A second view of a face that fills its picture, whose aligned crop has black bars on both sides.

The bars lower all of the face's scores. Its mirror image with grey bars errs in other ways, so the mean of
both embeddings wins back most of the lost matches, and strangers score no higher than on a whole photo.
"""

import numpy as np

from facewire.imaging import alignment
from facewire.imaging.picture import Picture
from facewire.types import Floats, Pixels

_GREY = 128
_THINNEST_BAR = 0.03  # As a share of the crop's side.


def second_view(picture: Picture, landmarks: Floats, crop: Pixels) -> Pixels | None:
    """None unless the picture ends inside the crop on two opposite sides."""
    centre, side = alignment.placement(alignment.points(landmarks))
    reach = (0.5 - _THINNEST_BAR) * abs(side)
    if not any(
        max(at, length - at) < reach
        for at, length in ((centre.real, picture.width), (centre.imag, picture.height))
    ):
        return None
    steps = (np.arange(len(crop)) + 0.5) / len(crop) - 0.5
    places = centre + side * (steps + 1j * steps[:, None])
    inside = (
        (places.real > 0) & (places.real < picture.width) & (places.imag > 0) & (places.imag < picture.height)
    )
    return np.asarray(np.where(inside[..., None], crop, _GREY)[:, ::-1], np.uint8)

"""The network's input: a close-up for the face's surface, and a wide view for edges, bezels and hands."""

from collections.abc import Callable

import numpy as np

from facewire.plugin import Pixels

CLOSE, CLOSE_MARGIN = 128, 0.2
WIDE, WIDE_MARGIN = 64, 1.0
SHAPE = (CLOSE + WIDE * WIDE // CLOSE, CLOSE, 3)


def packed(crops: Callable[..., Pixels]) -> Pixels:
    """Both views of n faces, given `Faces.crops`: uint8 BGR, shaped (n, 160, 128, 3).

    A network has one input, so the wide view's pixels follow the close-up's, as 32 more rows.
    """
    close, wide = crops(CLOSE, margin=CLOSE_MARGIN), crops(WIDE, margin=WIDE_MARGIN)
    return np.concatenate([close, wide.reshape(len(wide), -1, CLOSE, 3)], axis=1)

"""How a picture is cut up for the detector: the scales, and the tiles at each."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from facewire.imaging.picture import Picture
from facewire.types import Pixels

FULL_SIZE_PIXELS = 9_000_000
"""Pictures up to a 4K frame's size are searched whole."""

REDUCED_PIXELS = 3_300_000
"""Larger ones are photos, whose finest detail is mostly grain. They are halved until they have this many."""

LARGEST_TILE = 640  # Small enough for the processor's cache, and it bounds memory.
GRAIN = 128  # Tiles come in few shapes, since each shape costs a runtime time and memory to set up.
_OVERLAP = 64
_LARGEST = 256  # The search at one scale misses faces much wider than this.


class Tile(NamedTuple):
    """A square of `GRAIN` pixels in the picture reduced by `factor`."""

    factor: int
    x: int
    y: int


def finest(picture: Picture) -> int:
    """The least reduction that is affordable to search."""
    factor, pixels = 1, picture.width * picture.height
    while pixels > max(FULL_SIZE_PIXELS, REDUCED_PIXELS * factor**2):
        factor *= 2
    return factor


def factors(picture: Picture) -> Iterator[int]:
    """The reductions to search: the finest, down to one where any face would fit."""
    yield (factor := finest(picture))
    while min(picture.width, picture.height) > _LARGEST * factor:
        factor *= 4
        yield factor


def tile_at(x: float, y: float, factor: int, picture: Picture) -> Tile:
    """The tile that is centred as near to a point of the reduced picture as its edges allow."""
    height, width = picture.reduced(factor).shape[:2]
    left, top = (max(min(int(at) - GRAIN // 2, side - GRAIN), 0) for at, side in ((x, width), (y, height)))
    return Tile(factor, left, top)


def rows(height: int, width: int) -> Iterator[tuple[int, int, list[int], int]]:
    """Overlapping tiles that cover a picture, in runs of one shape: top, height, left edges and width."""
    for top, tile_height in _spans(height):
        for tile_width, run in groupby(_spans(width), lambda span: span[1]):
            yield top, tile_height, [left for left, _ in run], tile_width


def _spans(length: int) -> list[tuple[int, int]]:
    starts = range(0, max(length - _OVERLAP, 1), LARGEST_TILE - _OVERLAP)
    return [(start, min(math.ceil((length - start) / GRAIN) * GRAIN, LARGEST_TILE)) for start in starts]


def padded(parts: Sequence[Pixels], height: int, width: int) -> Pixels:
    batch = np.zeros((len(parts), height, width, 3), np.uint8)
    for tile, part in zip(batch, parts, strict=True):
        tile[: part.shape[0], : part.shape[1]] = part
    return batch

"""`Picture`: a decoded image, whose pixels are made at the size that is asked for."""

from collections.abc import Iterator
from typing import cast

import cv2

from facewire.types import Pixels


class Picture:
    """An upright picture, `width` by `height`, and the reductions of it that have been asked for."""

    def __init__(self, pixels: Pixels) -> None:
        self.height, self.width = pixels.shape[:2]
        self._reductions = {1: pixels}

    def reduced(self, factor: int = 1) -> Pixels:
        """The picture at 1/`factor` of its size, a power of two: uint8 BGR, shaped (height, width, 3)."""
        if factor not in self._reductions:
            self._reductions[factor] = self._reduce(factor)
        return self._reductions[factor]

    def variants(self, factor: int) -> Iterator[Pixels]:
        """All that `reduced` could have given, had other reductions been asked for before it."""
        yield self.reduced(factor)

    def _reduce(self, factor: int) -> Pixels:
        finer = self.reduced(factor // 2)
        height, width = (max(side // 2, 1) for side in finer.shape[:2])
        even = finer[: 2 * height, : 2 * width]
        return cast(Pixels, cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA))

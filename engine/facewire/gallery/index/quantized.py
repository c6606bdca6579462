"""INT8 quantization, which leaves a quarter as much to read, and a bound on its rounding error.

In units of its own scale, a vector y is its code q plus an error e, and a probe z is r plus f. So

    y·z = q·r + e·z + q·f ≤ q·r + |e| |z| + (|y| + |e|) |f|

and q·r is exact, in integers. A face whose bound is under a score cannot reach that score in floats.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numkong
import numpy as np

from facewire.types import Array, Floats

_MIN_SCALE = 1e-15  # The product of two is still a normal float.
_EPSILON = float(np.finfo(np.float32).eps)


class Norms(NamedTuple):
    """The greatest |y| and |e| among some vectors. Each is scaled, so no outlier can make them large."""

    length: float
    error: float


def encode(vectors: Floats) -> tuple[Array, Floats, Norms]:
    """Each vector's code and scale, and the norms of them all."""
    top = min(127, math.isqrt((2**31 - 1) // vectors.shape[1]))  # The sums must fit in 32 bits.
    scales = np.maximum(np.abs(vectors).max(axis=1) / top, _MIN_SCALE)
    scaled = vectors / scales[:, None]
    rounded = np.rint(scaled)
    norms = Norms(*(math.sqrt(np.vecdot(each, each).max()) for each in (scaled, scaled - rounded)))
    return rounded.astype(np.int8), scales, norms


class Probes:
    """Vectors that share one pass over the codes. They are encoded only when first needed."""

    def __init__(self, vectors: Floats) -> None:
        self.vectors = vectors
        self._encoded: tuple[numkong.PackedMatrix, list[float], Norms] | None = None

    def screen(self, codes: Array, scales: Floats, norms: Norms, floors: Sequence[float]) -> list[Array]:
        """For each probe, candidate rows. They include all whose float score is at least its floor."""
        if self._encoded is None:
            numbers, sizes, own = encode(self.vectors)
            self._encoded = numkong.dots_pack(numbers, "int8"), sizes.tolist(), own
        packed, probe_scales, own = self._encoded
        longest = norms.length + norms.error
        slack = norms.error * own.length + longest * own.error
        # Floats round too: in the score, in the lengths above, and in the comparison below.
        slack += (codes.shape[1] + 16) * _EPSILON * longest * (own.length + own.error) + 1
        chosen, table = [], np.asarray(numkong.dots_packed(codes, packed))
        for products, scale, floor in zip(table.T, probe_scales, floors, strict=True):
            bounds = products.astype(np.float32)
            bounds += slack
            bounds *= scales
            chosen.append(np.flatnonzero(bounds >= floor / scale))
        return chosen

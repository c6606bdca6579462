"""A block of an index's faces, in arrays with one row for each."""

from collections.abc import Sequence

import numpy as np

from facewire.gallery.index import quantized
from facewire.gallery.index.top_k import TopK
from facewire.types import Array, Floats


class Block:
    """Holds up to `capacity` faces, in no order. With `int8`, it also keeps their vectors quantized."""

    def __init__(self, capacity: int, int8: bool) -> None:
        self.int8 = int8
        self.room = capacity
        self._used = 0
        self._columns: list[Array] = []  # Vectors, owners and widths; then INT8 codes and their scales.
        self._norms = quantized.Norms(0, 0)

    def __len__(self) -> int:
        return self._used

    def add(self, vectors: Floats, owners: Sequence[int], widths: Sequence[float]) -> None:
        new: list[Array] = [vectors, np.array(owners, np.int64), np.array(widths, np.float32)]
        if self.int8:
            numbers, scales, norms = quantized.encode(vectors)
            new += numbers, scales
            self._norms = quantized.Norms(*map(max, self._norms, norms, strict=True))
        start, end, capacity = self._used, self._used + len(vectors), self._used + self.room
        if not self._columns or end > len(self._columns[0]):
            size = capacity if self.int8 else min(2 * end, capacity)
            grown = [np.empty((size, *column.shape[1:]), column.dtype) for column in new]
            for column, old in zip(grown, self._columns, strict=False):
                column[:start], old[:start] = old[:start], 0
            self._columns = grown
        for column, values in zip(self._columns, new, strict=True):
            column[start:end] = values
        self._used, self.room = end, capacity - end

    def remove(self, owners: Sequence[int]) -> None:
        """Fill the gaps from the end, and wipe the rows that this frees."""
        gone = np.isin(self._columns[1][: self._used], owners, kind="sort")
        if count := int(np.count_nonzero(gone)):
            end = self._used - count
            gaps, moved = np.flatnonzero(gone[:end]), end + np.flatnonzero(~gone[end:])
            for column in self._columns:
                column[gaps] = column[moved]
                column[end : self._used] = 0
            self._used, self.room = end, self.room + count

    def search(self, probes: quantized.Probes, found: Sequence[TopK]) -> None:
        """Offer each probe's top k all the faces that could be in it."""
        vectors, owners, widths, *codes = [column[: self._used] for column in self._columns]
        chosen: Sequence[Array | slice] = [slice(None)] * len(found)
        # Under a quarter full, its floats are no more to read than a full block's codes.
        if codes and 3 * self._used >= self.room:
            chosen = probes.screen(codes[0], codes[1], self._norms, [top.floor for top in found])
        for probe, top, rows in zip(probes.vectors, found, chosen, strict=True):
            # Unlike a matrix product, this starts no threads, and a score does not depend on its row.
            top.offer(some := vectors[rows], np.vecdot(some, probe), owners[rows], widths[rows])

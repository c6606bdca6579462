"""The faces of the k best people that one search has found so far."""

import math

import numpy as np

from facewire.types import Array, Floats

_LOWEST = float(np.finfo(np.float32).min)


class TopK:
    """`scores`, `owners` and `widths` are those of every face that reaches `floor`, best first.

    `firsts` has the place of each person's best face, and `vector` is that of the best face of all. No face
    under `floor` can get among the first `count` people. The person with the key `without` is left out.
    """

    def __init__(self, count: int, without: int | None = None) -> None:
        self.scores: Floats = np.zeros(0, np.float32)
        self.widths: Floats = self.scores
        self.vector: Floats = self.scores
        self.owners: Array = np.zeros(0, np.int64)
        self.firsts: Array = self.owners
        self.floor = -math.inf
        self._count = count
        self._without = without

    def offer(self, vectors: Floats, scores: Floats, owners: Array, widths: Floats) -> None:
        """Take the top scores, and more of them until they come from enough people."""
        if self._without is not None:
            scores = np.where(owners == self._without, -np.inf, scores)
        if not len(scores) or scores[best := scores.argmax()] < max(self.floor, _LOWEST):
            return
        if not len(self.scores) or scores[best] > self.scores[0]:
            self.vector = vectors[best].copy()
        depth, cut = self._count, math.inf
        while cut > self.floor:
            depth, above = 2 * depth, cut
            cut = float(np.partition(scores, -depth)[-depth]) if depth < len(scores) else -math.inf
            (rows,) = ((scores >= max(cut, self.floor, _LOWEST)) & (scores < above)).nonzero()
            self._merge(scores[rows], owners[rows], widths[rows])

    def _merge(self, *new: Array) -> None:
        scores, owners, widths = map(
            np.concatenate, zip((self.scores, self.owners, self.widths), new, strict=True)
        )
        order = np.lexsort((widths, -scores))
        firsts = np.sort(np.unique(owners[order], return_index=True)[1])
        if len(firsts) >= self._count:
            self.floor = float(scores[order[firsts[self._count - 1]]])
            order = order[scores[order] >= self.floor]
        self.scores, self.owners, self.widths = scores[order], owners[order], widths[order]
        self.firsts = firsts[firsts < len(order)]

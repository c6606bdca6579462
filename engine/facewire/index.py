"""One collection's vectors in memory, searched exactly."""

from __future__ import annotations

import math
from array import array
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from facewire.types import Candidate, Floats


@dataclass(slots=True)
class _Member:
    name: str
    labels: dict[str, str]
    rows: set[int]


class Index:
    """People by their store id, each with some vectors. The caller keeps threads apart."""

    def __init__(self) -> None:
        self._members: dict[int, _Member] = {}
        self._owners: list[_Member] = []  # One for each row in use.
        self._widths = array("f")  # Likewise.
        self._vectors: Floats = np.zeros((0, 0), np.float32)

    def __len__(self) -> int:
        """The number of faces."""
        return len(self._owners)

    def put(
        self,
        key: int,
        name: str,
        labels: dict[str, str],
        vectors: Mapping[str, Floats],
        widths: Mapping[str, float],
    ) -> None:
        """`vectors` and `widths` are by face id. A person who has none is removed."""
        self._remove(key)
        if not vectors:
            return
        rows = np.array(list(vectors.values()))
        start, end = len(self), len(self) + len(vectors)
        if end > len(self._vectors):
            grown = np.zeros((2 * end, rows.shape[1]), np.float32)
            if start:
                grown[:start] = self._vectors[:start]
            self._vectors = grown
        self._vectors[start:end] = rows
        self._members[key] = member = _Member(name, labels, set(range(start, end)))
        self._owners += [member] * len(vectors)
        self._widths.extend(widths[face] for face in vectors)

    def _remove(self, key: int) -> None:
        member = self._members.pop(key, None)
        for row in sorted(member.rows if member else (), reverse=True):
            last, moved, width = len(self) - 1, self._owners.pop(), self._widths.pop()
            if row != last:
                self._vectors[row], self._owners[row], self._widths[row] = self._vectors[last], moved, width
                moved.rows ^= {row, last}
            self._vectors[last] = 0

    def nearest(self, vector: Floats, count: int) -> tuple[list[Candidate], float]:
        """The `count` people with the highest dot product, best first, and the width of the very best face.

        Equal scores go by name.
        """
        if not self._owners:
            return [], math.inf
        # Unlike a matrix product, this starts no threads, and a score does not depend on its row.
        scores = np.vecdot(self._vectors[: len(self)], vector)
        depth = count
        while True:
            depth = min(depth * 4, len(scores))
            rows = np.flatnonzero(scores >= np.partition(scores, -depth)[-depth])
            hits = zip(scores[rows].tolist(), (self._owners[row] for row in rows.tolist()), strict=True)
            best: dict[str, tuple[dict[str, str], float]] = {}
            for score, member in sorted(hits, key=lambda hit: (-hit[0], hit[1].name)):
                best.setdefault(member.name, (member.labels, score))
            if len(best) >= count or depth == len(scores):
                people = [Candidate(name, dict(best[name][0]), best[name][1]) for name in list(best)[:count]]
                return people, self._widths[rows[scores[rows].argmax()]]

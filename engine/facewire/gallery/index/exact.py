"""One collection's vectors in memory, searched exactly."""

import json
import math
import secrets
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from facewire.gallery.index.blocks import Block
from facewire.gallery.index.lock import ReadWriteLock
from facewire.gallery.index.quantized import Probes
from facewire.gallery.index.top_k import TopK
from facewire.recognition.look_alikes import NEIGHBOURS, Neighbours
from facewire.types import Candidate, Floats

_FIRST_BLOCK_BYTES, _BLOCK_BYTES = 2**22, 2**25
_PROBES_PER_BATCH = 8


class Nearest(NamedTuple):
    """The best people and their revisions; then the best one's key, and that face's vector and width."""

    candidates: list[Candidate]
    revisions: list[int]
    key: int
    vector: Floats
    width: float
    faces: int
    """How many were searched."""
    neighbours: Neighbours


class Index:
    """People by their store key, each with some faces. Searches run side by side, and a change alone.

    The faces lie in blocks, so that growing never copies them all. A search scores the whole of the first
    block, which is all that a small collection has. That gives it a score to beat, and of each further block
    it scores only the faces that, by their INT8 codes, may reach it.
    """

    def __init__(self) -> None:
        self._people: dict[int, tuple[str, str, int]] = {}
        self._blocks: list[Block] = []
        self._lock = ReadWriteLock()

    def __len__(self) -> int:
        """The number of faces."""
        return sum(map(len, self._blocks))

    def change(
        self,
        removed: Sequence[int],
        people: Iterable[tuple[int, str, str]],
        owners: Sequence[int],
        widths: Sequence[float],
        vectors: Floats,
    ) -> None:
        """In one step, remove some people with their faces, and add some people and some faces.

        A person is a key, a name, and labels as JSON. By the next search, each face's owner must be there.
        """
        with self._lock.exclusive():
            if removed:
                for key in removed:
                    self._people.pop(key, None)
                for block in self._blocks:
                    block.remove(removed)
                self._blocks = [block for block in self._blocks if len(block) or not block.int8]
            revision = secrets.randbits(62)
            self._people.update({key: (name, labels, revision) for key, name, labels in people})
            done = 0
            while done < len(vectors):
                block = self._with_room(vectors[0].nbytes)
                part = slice(done, done := done + block.room)
                block.add(vectors[part], owners[part], widths[part])

    def nearest(self, vectors: Floats, count: int) -> list[Nearest]:
        """For each vector, the `count` people with the highest dot product. Equal scores go by name.

        An empty index gives an empty list.
        """
        with self._lock.shared():
            faces = len(self)
            return [self._nearest(top, count, faces) for top in self._search(vectors, count)] if faces else []

    def nearest_other(self, vector: Floats, count: int, without: int) -> Nearest | None:
        """`nearest`, but for the person with the key `without`. None if there is nobody else."""
        with self._lock.shared():
            (top,) = self._search(vector[None], count, without)
            return self._nearest(top, count, len(self)) if len(top.scores) else None

    def neighbours(self, vector: Floats, without: int) -> Neighbours:
        """The faces nearest to `vector`, but for those of the person with the key `without`."""
        with self._lock.shared():
            return _neighbours(self._search(vector[None], 0)[0], without, len(self))

    def _search(self, vectors: Floats, count: int, without: int | None = None) -> list[TopK]:
        found = [TopK(max(count, NEIGHBOURS + 1), without) for _ in vectors]
        for start in range(0, len(vectors), _PROBES_PER_BATCH):
            some = slice(start, start + _PROBES_PER_BATCH)
            probes = Probes(vectors[some])
            for block in self._blocks:
                block.search(probes, found[some])
        return found

    def _with_room(self, vector_bytes: int) -> Block:
        block = next((block for block in self._blocks if block.room), None)
        if block is None:
            size = min(_FIRST_BLOCK_BYTES * 2 ** len(self._blocks), _BLOCK_BYTES)
            self._blocks.append(block := Block(math.ceil(size / vector_bytes), int8=bool(self._blocks)))
        return block

    def _nearest(self, top: TopK, count: int, faces: int) -> Nearest:
        scores = top.scores[top.firsts]
        firsts = top.firsts[scores >= scores[:count][-1]]
        people = zip(*(each[firsts].tolist() for each in (-top.scores, top.owners, top.widths)), strict=True)
        ranked = sorted((cost, self._people[key], key, width) for cost, key, width in people)[:count]
        *_, key, width = ranked[0]
        return Nearest(
            [
                Candidate(name, {} if labels == "{}" else json.loads(labels), -cost)
                for cost, (name, labels, _), *_ in ranked
            ],
            [person[-1] for _, person, *_ in ranked],
            key,
            top.vector,
            width,
            faces,
            _neighbours(top, key, faces),
        )


def _neighbours(top: TopK, without: int, faces: int) -> Neighbours:
    others = top.owners != without
    own = len(others) - int(np.count_nonzero(others))
    return Neighbours(top.scores[others], top.owners[others], faces - own)

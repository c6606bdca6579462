"""Re-identification: which earlier visitor, if any, a stranger is."""

import time
from collections.abc import Iterable
from functools import cache, partial

from facewire.gallery.index.exact import Index
from facewire.recognition import thresholds
from facewire.recognition.encoder import Encoder
from facewire.recognition.thresholds import Comparison, Search
from facewire.store.database import Database, Row, Transaction
from facewire.store.records import from_blob
from facewire.store.visits import visitors
from facewire.types import Floats

_LINK_RATE = 0.005  # The share of first visits that are taken for somebody else's return.
_FACES_A_VISITOR = 8


class Strangers:
    """One collection's unnamed visitors, in memory. It is for one thread."""

    def __init__(self, database: Database, collection: int, encoder: Encoder) -> None:
        self.collection = collection
        self._encoder = encoder
        self._index = Index()
        self._followed = time.time()
        with database.reading() as db:
            self._cursor = visitors.end_of_log(db, collection)
        last = -1
        while True:
            with database.reading() as db:
                if not (batch := visitors.batch(db, collection, last)):
                    break
                self._replace([], self._faces(db, batch[0], last := batch[-1]))

    @property
    def outdated(self) -> bool:
        """Whether the log may have dropped changes that it has not seen."""
        return abs(time.time() - self._followed) > visitors.LOG_SECONDS / 2

    def follow(self, db: Transaction) -> None:
        began = time.time()
        while changes := visitors.changes(db, self.collection, self._cursor):
            changed = list({visitor for _, visitor in changes})
            self._replace(changed, (face for each in changed for face in self._faces(db, each, each)))
            self._cursor = changes[-1][0]
        self._followed = began

    def recognise(self, vector: Floats, width: float, own: int | None = None) -> int | None:
        """The visitor whom this face matches. `own` is left out, until it is next logged as changed."""
        index = self._index
        if own is not None:
            self._replace([own], [])
        for found in index.nearest(vector[None], 1):
            others = cache(partial(index.neighbours, found.vector, found.key))
            search = Search(found.faces, found.neighbours, others)
            pair = Comparison((vector, found.vector), (width, found.width), search=search)
            if found.candidates[0].score >= thresholds.threshold(self._encoder, pair, _LINK_RATE):
                return found.key
        return None

    def _faces(self, db: Transaction, first: int, last: int) -> list[Row]:
        return visitors.faces(db, self.collection, self._encoder.fingerprint, first, last, _FACES_A_VISITOR)

    def _replace(self, removed: list[int], faces: Iterable[Row]) -> None:
        owners, widths, blobs = list(zip(*faces, strict=True)) or [(), (), ()]
        vectors = from_blob(b"".join(blobs)).reshape(len(blobs), -1 if blobs else 0)
        self._index.change(removed, [(each, "", "{}") for each in set(owners)], owners, widths, vectors)

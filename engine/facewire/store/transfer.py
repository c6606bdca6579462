"""Exports or imports a whole gallery, in one transaction and with little of it in memory."""

import json
from collections.abc import Container, Generator, Iterable
from datetime import datetime
from itertools import groupby

from facewire.errors import FacewireError, Reason
from facewire.store import rows
from facewire.store.database import Database, Transaction
from facewire.store.records import CollectionRecord, FaceRecord, PersonRecord, Record, VisitRecord, from_blob
from facewire.store.visits import listing, writing

_BATCH_BYTES = 2**20
_RECORD_BYTES = 2**11  # Roughly what a record takes besides its picture and vectors.
# In the order of the tables' own indexes, so that nothing large is sorted.
_EVERYTHING = f"""
    SELECT name, labels, id, enrolled_at, {rows.CROP}, fingerprint, vector
    FROM people JOIN faces ON person = people.key JOIN crops ON crops.face = faces.key
    LEFT JOIN vectors ON vectors.face = faces.key
    WHERE people.collection = ? ORDER BY name, digest"""


def dump(database: Database, only: Container[str] | None, visits: bool = False) -> Generator[Record]:
    """The gallery, or `only` some of its collections, from one snapshot. `visits` adds the recorded ones."""
    with database.reading(long_running=True) as db:
        for key, name, recognizer in db.rows("SELECT key, name, recognizer FROM collections ORDER BY name"):
            if only and name not in only:
                continue
            yield CollectionRecord(name, recognizer)
            for (person, labels), own in groupby(db.stream(_EVERYTHING, key), lambda row: row[:2]):
                yield PersonRecord(person, json.loads(labels))
                for (face, at, *crop), group in groupby(own, lambda row: row[2:-2]):
                    vectors = {row[-2]: from_blob(row[-1]) for row in group if row[-2]}
                    yield FaceRecord(face, datetime.fromisoformat(at), rows.crop(*crop), vectors)
            if visits:
                yield from listing.records(db, key)


def load(database: Database, records: Iterable[Record]) -> None:
    """Add new collections. If one exists, or if `records` raises, nothing is added."""
    with database.writing(long_running=True) as db:
        loader = None
        for record in records:
            if isinstance(record, CollectionRecord):
                if loader:
                    loader.finish()
                loader = _CollectionLoader(db, record)
            else:
                assert loader
                loader.add(record)
        if loader:
            loader.finish()


class _CollectionLoader:
    """A new collection. Its rows go in batches, since each statement may cost a round trip."""

    def __init__(self, db: Transaction, collection: CollectionRecord) -> None:
        name = collection.name
        if not rows.add_collection(db, name, collection.recognizer):
            message = f"The collection {name!r} exists already. Delete it, or import only the others."
            raise FacewireError(Reason.ALREADY_EXISTS, message, collection=name)
        self._db = db
        self._key = rows.collection_key(db, name)
        self._person = ""
        self._people: list[tuple[str, dict[str, str]]] = []
        self._faces: list[tuple[str, FaceRecord]] = []
        self._bytes = 0

    def add(self, record: PersonRecord | FaceRecord | VisitRecord) -> None:
        if isinstance(record, VisitRecord):
            self._add_visit(record)
            return
        self._bytes += _RECORD_BYTES
        if isinstance(record, PersonRecord):
            self._person = record.name
            self._people.append((record.name, record.labels))
        else:
            self._faces.append((self._person, record))
            self._bytes += len(record.crop.image) + sum(vector.nbytes for vector in record.vectors.values())
        if self._bytes > _BATCH_BYTES:
            self._flush()

    def finish(self) -> None:
        """Enter everyone in the change log, from which running engines learn of them."""
        self._flush()
        people = self._db.execute(
            """INSERT INTO changes
            SELECT key, collection, row_number() OVER (ORDER BY name) FROM people WHERE collection = ?""",
            self._key,
        )
        rows.advance(self._db, self._key, people)

    def _add_visit(self, record: VisitRecord) -> None:
        if self._bytes:
            self._flush()
        if not writing.add(self._db, self._key, record):
            raise FacewireError(Reason.ALREADY_EXISTS, "A visit's id is taken, or its person is not listed.")

    def _flush(self) -> None:
        if rows.add_people(self._db, self._key, self._people) < len(self._people):
            raise FacewireError(Reason.ALREADY_EXISTS, "One person is listed twice in a collection.")
        rows.add_faces(self._db, self._key, self._faces)
        rows.add_vectors(self._db, [(f.id, *vector) for _, f in self._faces for vector in f.vectors.items()])
        self._people, self._faces, self._bytes = [], [], 0

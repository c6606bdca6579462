"""Writes the steps of recorded visits to the store, and gives each stranger a visitor."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import islice

from facewire.errors import FacewireError, Reason
from facewire.store import rows
from facewire.store.database import Database, Transaction
from facewire.store.records import VisitRecord
from facewire.store.visits import columns, erasing, events, vectors, visitors, writing
from facewire.store.visits.writing import Stored
from facewire.types import Event, Visit
from facewire.visits.embedding import VisitEmbedder
from facewire.visits.sightings import Shot
from facewire.visits.strangers import Strangers

_FIRST_STEPS = 16  # Of re-embedding, before the first stranger is linked. The rest are taken when idle.


@dataclass(frozen=True)
class Step:
    """A visit as it is now, with any event that it has had, and its best face if that is new.

    `done` is given the event once it is stored. If it never will be, `lost` is called first.
    """

    collection: str
    visit: Visit
    shot: Shot | None
    event: Event | None
    done: Callable[[Event], None] | None
    lost: Callable[[], None]


class VisitWriter:
    """It is for one thread."""

    def __init__(self, database: Database, embedder: Callable[[], VisitEmbedder], keep_days: float) -> None:
        self._database = database
        self._embedder = embedder
        self._keep = timedelta(days=keep_days)
        self._strangers: dict[str, Strangers] = {}
        self._reembedding: dict[str, Iterator[int]] = {}

    def write(self, collection: str, steps: Sequence[Step]) -> list[str | None]:
        """In one transaction. Returns the visitor of each."""
        if any(step.shot and not step.visit.person for step in steps):
            self._load(collection)
        began = False
        try:
            with self._database.writing() as db:
                key, began = rows.collection_key(db, collection), True
                written = [self._write(db, key, step) for step in steps]
        except BaseException:
            if began:  # They may have followed changes that were rolled back.
                self._strangers.pop(collection, None)
            raise
        return [columns.visitor_id(stored.visitor) if stored else None for stored in written]

    def follow(self) -> None:
        """Drop from memory what has been erased from the store."""
        for collection, strangers in list(self._strangers.items()):
            with self._database.reading() as db:
                exists = db.rows("SELECT 1 FROM collections WHERE key = ?", strangers.collection)
                if exists and not strangers.outdated:
                    strangers.follow(db)
                else:
                    del self._strangers[collection]

    def reembed(self, steps: int = 1) -> bool:
        """Go on making the vectors that a change of models has left lacking. Returns whether more are."""
        for collection in list(self._reembedding):
            work = self._reembedding.pop(collection)
            try:
                if len(list(islice(work, steps))) == steps:
                    self._reembedding[collection] = work
            except FacewireError as error:
                if error.reason != Reason.NOT_FOUND:
                    self._reembedding[collection] = self._embedder().reembedding(collection)
                    raise
        return bool(self._reembedding)

    def _load(self, collection: str) -> None:
        with self._database.reading() as db:
            key = rows.collection_key(db, collection)
        loaded = self._strangers.get(collection)
        if not loaded or loaded.collection != key or loaded.outdated:
            self._reembedding[collection] = self._embedder().reembedding(collection)
            self.reembed(_FIRST_STEPS)
            self._strangers[collection] = Strangers(self._database, key, self._embedder().encoder)

    def _write(self, db: Transaction, collection: int, step: Step) -> Stored | None:
        """Nothing is written of a visit that has been erased, or whose person has been forgotten."""
        visit, shot, kind = step.visit, step.shot, step.event and step.event.kind
        if kind == "arrived":
            assert shot
            stored = writing.add(
                db, collection, VisitRecord(visit, datetime.now(UTC) + self._keep, shot.crop)
            )
        elif stored := writing.find(db, collection, visit.id):
            writing.update(db, stored, visit)
            if shot:
                writing.set_crop(db, stored.key, shot.crop)
        if stored is None:
            return None
        if kind == "named" and stored.person is None:
            if (person := rows.person_key(db, collection, visit.person)) is None:
                erasing.delete(db, collection, [(stored.key, stored.visitor)])
                return None
            writing.set_person(db, collection, stored, person, visit.score)
        if shot:
            if stored.person is None and visit.person is None:
                stored = self._link(db, collection, self._strangers[step.collection], stored, shot)
            vectors.add(db, stored.key, self._embedder().to_store(shot.vector, shot.crop.size))
        if step.event and stored.open:
            events.add(db, collection, stored.key, step.event)
        return stored

    def _link(self, db: Transaction, collection: int, known: Strangers, stored: Stored, shot: Shot) -> Stored:
        """At the arrival, and again with each better face for as long as the visit is linked to no other."""
        visitor = stored.visitor
        if visitor is None or visitors.visits(db, collection, visitor) == 1:
            known.follow(db)
            visitor = known.recognise(shot.vector, shot.crop.size, visitor) or visitor
        return writing.set_visitor(db, collection, stored, visitor or columns.new_visitor())


def with_visitor(event: Event, visitor: str | None) -> Event:
    return replace(event, visit=replace(event.visit, visitor=visitor))

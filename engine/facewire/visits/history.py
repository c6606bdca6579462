"""What callers do with recorded visits: list them, name them and erase them."""

import re
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import suppress
from datetime import datetime
from functools import cached_property, partial
from itertools import islice

import numpy as np

from facewire.api.events import Events
from facewire.common import checks
from facewire.errors import FacewireError, Reason
from facewire.gallery import enrolment
from facewire.gallery.fitted import limits
from facewire.recognition import subject
from facewire.recognition.pipeline import Pipeline
from facewire.recognition.quality import MIN_WIDTH
from facewire.store import rows
from facewire.store.queries import Store
from facewire.store.records import from_blob
from facewire.store.visits import columns, erasing, listing, naming, vectors
from facewire.types import Floats, Payload, Visit, VisitFilter
from facewire.visits.embedding import Unembedded, VisitEmbedder, alike
from facewire.visits.feed import Feed
from facewire.visits.recorder import Recorder
from facewire.visits.writer import VisitWriter

_ALL = 2**62
_SETTLE_SECONDS = 2
_STRANGERS = VisitFilter(unknown=True)


class History:
    """Loads the models only for what needs them. `changed` is told when a collection loses faces."""

    def __init__(
        self,
        store: Store,
        pipeline: Callable[[], Pipeline],
        feed: Feed,
        keep_days: float,
        changed: Callable[[str], None],
    ) -> None:
        self._store = store
        self._database = store.database
        self._pipeline = pipeline
        self._feed = feed
        self._changed = changed
        self._subscriptions: weakref.WeakSet[threading.Event] = weakref.WeakSet()
        self.recorder = Recorder(
            self._database, VisitWriter(self._database, lambda: self.embedder, keep_days)
        )

    @cached_property
    def embedder(self) -> VisitEmbedder:
        return VisitEmbedder(self._database, self._pipeline())

    def close(self) -> None:
        for stop in list(self._subscriptions):
            stop.set()
        self.recorder.close()

    def visits(self, collection: str, wanted: VisitFilter, after: str = "", limit: int = _ALL) -> list[Visit]:
        """`after` is from `token`."""
        start = position(after)
        self._settle()
        if wanted.like is None:
            with self._database.reading() as db:
                return listing.page(db, rows.collection_key(db, collection), wanted, start, limit)
        probes, fingerprint = self._probe(wanted.like), self.embedder.encoder.fingerprint
        search = partial(alike, self._database, collection, fingerprint, probes, wanted, start)
        try:
            found = list(islice(search(), limit))
        except Unembedded:
            self.reindex(collection)
            found = list(islice(search(strict=False), limit))
        with self._database.reading() as db:
            return [visit for key, _ in found for visit in listing.by_key(db, key)]

    def image(self, collection: str, visit: str) -> bytes:
        with self._database.reading() as db:
            return listing.crop(db, rows.collection_key(db, collection), visit).image

    def name(self, collection: str, visit: str, person: str | None) -> None:
        self._settle()
        face = None if person is None else self._enroll(collection, visit, person)
        with self._database.writing() as db:
            key = rows.collection_key(db, collection)
            if (owner := rows.person_key(db, key, person)) is None and person is not None:
                message = f"The visit's face is under {MIN_WIDTH} pixels wide, so it can enrol nobody new."
                raise FacewireError(Reason.LOW_QUALITY, message)
            naming.name(db, key, visit, owner, face)
        self._database.erase_deleted()
        self._changed(collection)

    def forget(self, collection: str, visit: str | None, visitor: str | None, before: datetime | None) -> int:
        conditions: dict[str, object] = {}
        if visit is not None:
            conditions["id = ?"] = visit
        if visitor is not None:
            conditions["visitor = ?"] = columns.sought_visitor(visitor)
        if before is not None:
            conditions["arrived < ?"] = columns.microseconds(before)
        self._settle()
        erased = sum(iter(lambda: erasing.delete_some(self._database, collection, conditions), 0))
        self._database.erase_deleted()
        self._settle(always=True)
        if visitor is None:
            self._feed.drop(
                collection,
                lambda it: visit in (None, it.visit.id) and (before is None or it.visit.arrived < before),
            )
        if not erased and before is None:
            missing = FacewireError(Reason.NOT_FOUND, f"No visit is of the visitor {visitor!r}.")
            raise missing if visit is None else columns.no_visit(visit)
        return erased

    def forget_unnamed(self, collection: str, person: str) -> None:
        """Delete a person's visits as a stranger. The store deletes the others with the person."""
        self._settle()
        self._feed.drop(collection, lambda event: event.visit.person == person)
        with self._database.reading() as db:
            key = rows.collection_key(db, collection)
            owner = rows.person_key(db, key, person)
            if owner is None or not listing.page(db, key, _STRANGERS, listing.START, 1):
                return
            fingerprints = vectors.shared_fingerprints(db, owner)
        for fingerprint in fingerprints:
            with suppress(Unembedded):
                visitors = self._visitors_like(collection, person, owner, fingerprint, strict=True)
                break
        else:
            self.reindex(collection)
            fingerprint = self.embedder.encoder.fingerprint
            visitors = self._visitors_like(collection, person, owner, fingerprint, strict=False)
        with self._database.writing(long_running=True) as db:
            erasing.delete_strangers(db, rows.collection_key(db, collection), owner, visitors)
        self._settle(always=True)

    def events(self, collection: str, after: str | None) -> Events:
        self._subscriptions.add(stop := threading.Event())
        return Events(self._feed.pages(self._database, collection, after, stop), stop.set, after)

    def reindex(self, collection: str, prune: bool = False) -> tuple[int, int]:
        """How many vectors it made for these models, and how many of others it erased."""
        return sum(self.embedder.reembedding(collection)), self.embedder.prune(collection) if prune else 0

    def _settle(self, always: bool = False) -> None:
        """Let the recorder catch up, unless the store is keeping it waiting."""
        if always or self.recorder.busy:
            wait([self.recorder.flush()], _SETTLE_SECONDS)

    def _probe(self, image: Payload) -> Floats:
        faces = self._pipeline().find(image, aligned=False)
        main = faces.main()
        if subject.rivals(faces):
            raise subject.several_faces(faces)
        return self.embedder.encoder(main)

    def _enroll(self, collection: str, visit: str, person: str) -> str | None:
        """None if the visit's face is too small."""
        with self._database.reading() as db:
            crop = listing.crop(db, rows.collection_key(db, collection), visit)
        if crop.size < MIN_WIDTH and not crop.aligned:
            return None
        pipeline = self._pipeline()
        encoder = pipeline.encoder(self._store.version(collection).recognizer)
        vector = encoder.fingerprint, encoder(enrolment.from_crop(crop, pipeline.embedder))[0]
        room = partial(limits.check_room, encoder.fitted) if encoder.fitted else None
        return self._store.add_face(collection, person, crop, vector, False, room)

    def _visitors_like(self, collection: str, person: str, key: int, model: str, strict: bool) -> set[int]:
        """Those who match an enrolled face of the person, or one of their latest visits."""
        with self._database.reading() as db:
            probes = [*map(from_blob, vectors.of_person(db, key, model))]
        for face, vector in self._store.person_vectors(collection, person, model).items():
            if vector is not None:
                probes.append(vector)
            elif crop := self._store.crop(face):
                probes.append(self.embedder.vector(crop))
        if not probes:
            return set()
        found = alike(self._database, collection, model, np.array(probes), _STRANGERS, strict=strict)
        return {visitor for _, visitor in found if visitor is not None}


def position(token: str) -> listing.Position:
    if token and not re.fullmatch("[0-9]{1,18}:[0-9a-f]+", token):
        raise checks.invalid("page_token is not one that this server gave.")
    arrived, _, id = token.partition(":")
    return (int(arrived), id) if token else listing.START


def token(visit: Visit) -> str:
    """Where a listing goes on after this visit."""
    return "{}:{}".format(*listing.position(visit))

"""Visits' vectors: making them, making them again for other models, and finding a face among them."""

import logging
import math
from collections.abc import Iterator

import numpy as np

from facewire.errors import PICTURE_REASONS, FacewireError
from facewire.gallery import enrolment
from facewire.recognition import thresholds
from facewire.recognition.pipeline import Pipeline
from facewire.settings import SEARCH_RATE, VERIFY_RATE
from facewire.store import rows
from facewire.store.database import Database, Row
from facewire.store.records import Crop, VisitVector, from_blob
from facewire.store.visits import listing, vectors, visitors
from facewire.store.visits.listing import Position
from facewire.types import Floats, VisitFilter

log = logging.getLogger(__name__)

_PER_COMMIT = 64


class Unembedded(Exception):
    """Some visit has no vector of the model that is being searched with."""


class VisitEmbedder:
    """Visits go by the default recognizer, as tracks do, whichever the collection is searched with."""

    def __init__(self, database: Database, pipeline: Pipeline) -> None:
        self.encoder = pipeline.encoder(None)
        self._database = database
        self._pipeline = pipeline

    def vector(self, crop: Crop) -> Floats:
        vector: Floats = self.encoder(enrolment.from_crop(crop, self._pipeline.embedder))[0]
        return vector

    def to_store(self, vector: Floats, width: float) -> VisitVector:
        encoder, calibration = self.encoder, self.encoder.calibration_or_estimate
        needed = (
            thresholds.link_threshold(encoder, vector, width, VERIFY_RATE)
            if encoder.calibrated
            else calibration.threshold(VERIFY_RATE)
        )
        return VisitVector(encoder.fingerprint, float(width), float(needed), calibration.decade, vector)

    def reembedding(self, collection: str) -> Iterator[int]:
        """Store the vectors that are lacking, the newest first. Each short step gives how many it made."""
        for page in self._coverage(collection):
            missing = [(key, visitor) for *_, key, visitor, has_vector in page if not has_vector]
            for start in range(0, len(missing), _PER_COMMIT):
                yield self._embed(collection, missing[start : start + _PER_COMMIT])
            yield 0

    def prune(self, collection: str) -> int:
        """Erase the vectors of other models, of each visit that has one of this."""
        pruned = 0
        for page in self._coverage(collection):
            with self._database.writing() as db:
                rows.collection_key(db, collection)
                embedded = [key for *_, key, _, has_vector in page if has_vector]
                pruned += vectors.prune(db, embedded, self.encoder.fingerprint)
        self._database.erase_deleted()
        return pruned

    def _coverage(self, collection: str) -> Iterator[list[Row]]:
        before = vectors.NEWEST
        while True:
            with self._database.reading() as db:
                page = vectors.coverage(
                    db, rows.collection_key(db, collection), self.encoder.fingerprint, before
                )
            if not page:
                return
            before = page[-1][0], page[-1][1]
            yield page

    def _embed(self, collection: str, visits: list[tuple[int, int | None]]) -> int:
        with self._database.reading() as db:
            crops = {key: crop for key, _ in visits if (crop := vectors.crop(db, key))}
        made = {}
        for key, crop in crops.items():
            try:
                made[key] = self.to_store(self.vector(crop), crop.size)
            except FacewireError as error:
                if error.reason not in PICTURE_REASONS:
                    raise
                log.warning("A visit's picture is damaged, so it cannot be searched: %s", error.reason)
        with self._database.writing() as db:
            collection_key = rows.collection_key(db, collection)
            for key, vector in made.items():
                vectors.add(db, key, vector)
            visitors.log_changes(db, collection_key, (visitor for _, visitor in visits))
        return len(made)


def alike(
    database: Database,
    collection: str,
    fingerprint: str,
    probes: Floats,
    wanted: VisitFilter,
    after: Position = listing.START,
    strict: bool = True,
) -> Iterator[tuple[int, int | None]]:
    """The key and visitor of each visit that shows the face of any of `probes`, in the order of arrival.

    The more visits there are, the stricter it is, so that a search finds another person's at `SEARCH_RATE`.
    If `strict`, a visit that has no vector raises `Unembedded`.
    """
    with database.reading() as db:
        key = rows.collection_key(db, collection)
        decades = math.log10(max(listing.count(db, key) * VERIFY_RATE / SEARCH_RATE, 1))
    while True:
        with database.reading() as db:
            page = vectors.page(db, key, fingerprint, wanted, after)
        if not page:
            return
        after, embedded = (page[-1][0], page[-1][1]), [row[2:] for row in page if row[-1]]
        if strict and len(embedded) < len(page):
            raise Unembedded
        if embedded:
            keys, owners, needed, decade, blobs = zip(*embedded, strict=True)
            seen = from_blob(b"".join(blobs)).reshape(len(blobs), -1)
            # A matrix product would start threads.
            scores = np.max([np.vecdot(seen, probe) for probe in probes], axis=0)
            for i in np.flatnonzero(scores >= np.array(needed) + decades * np.array(decade)):
                yield keys[i], owners[i]

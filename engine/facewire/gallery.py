"""Keeps each collection's index in step with the store, through the store's change log."""

from __future__ import annotations

import logging
import threading
from dataclasses import dataclass, field
from functools import partial

from facewire import align, decide, detect, enrolment
from facewire.embed import Encoder, FrameFaces
from facewire.fits import Aside, FittedIndex
from facewire.images import Picture
from facewire.index import Index
from facewire.pipeline import Pipeline
from facewire.store import Change, Head
from facewire.store.sqlite import SqliteStore
from facewire.types import Candidate, Floats

log = logging.getLogger(__name__)

_PEOPLE_AT_ONCE = 1000


@dataclass
class _Loaded:
    key: int
    index: Index | FittedIndex
    revision: int = 0
    lock: threading.Lock = field(default_factory=threading.Lock)


class Gallery:
    """Every search first catches up, so it sees whatever any process has acknowledged."""

    def __init__(self, store: SqliteStore, pipeline: Pipeline, aside: Aside) -> None:
        self._store = store
        self._pipeline = pipeline
        self._aside = aside
        self._loaded: dict[str, _Loaded] = {}

    def search(
        self,
        name: str,
        head: Head,
        vectors: Floats,
        sizes: Floats,
        count: int,
        rate: float,
        looks: int | None = None,
    ) -> tuple[list[list[Candidate]], list[float]]:
        """For each face, given its vector and width: the `count` nearest people, and the score to reach."""
        loaded = self.load(name, head)
        if isinstance(loaded.index, FittedIndex):
            return loaded.index.search(vectors, sizes, count, decide.rate_a_look(rate, looks))
        with loaded.lock:
            found, enrolled = [loaded.index.nearest(vector, count) for vector in vectors], len(loaded.index)
        calibration = self._pipeline.encoder(head.recognizer).calibration
        pairs = zip(sizes.tolist(), (width for _, width in found), strict=True)
        thresholds = [decide.threshold(calibration, rate, enrolled, widths, looks) for widths in pairs]
        return [people for people, _ in found], thresholds

    def load(self, name: str, head: Head) -> _Loaded:
        """Bring the collection's index up to `head`, or past it."""
        encoder = self._pipeline.encoder(head.recognizer)
        loaded = self._loaded.get(name) or self._loaded.setdefault(name, self._empty(head, encoder))
        if loaded.key != head.key:  # It was deleted and made again.
            loaded = self._loaded[name] = self._empty(head, encoder)
        with loaded.lock:
            while loaded.revision < head.revision:
                revision, changes = self._store.changes(
                    head.key, loaded.revision, encoder.fingerprint, _PEOPLE_AT_ONCE
                )
                self._apply(changes, loaded.index, encoder)
                loaded.revision = revision or head.revision
        return loaded

    def purge(self, name: str) -> None:
        """Drop from memory, now, what was erased from the store."""
        if name in self._loaded:
            self.load(name, self._store.head(name))

    def drop(self, name: str) -> None:
        self._loaded.pop(name, None)

    def _empty(self, head: Head, encoder: Encoder) -> _Loaded:
        if encoder.fitted:
            return _Loaded(head.key, FittedIndex(encoder.fitted, partial(self._shrunk, encoder), self._aside))
        return _Loaded(head.key, Index())

    def _shrunk(self, encoder: Encoder, face: str, size: int) -> Floats | None:
        """The vector that a stored face would have as a probe of `size` pixels a side."""
        crop, embedder = self._store.crop(face), self._pipeline.embedder
        if crop is None:
            return None
        small = Picture(align.resize(enrolment.from_crop(crop, embedder).crops()[0], size, size))
        vector: Floats = encoder(FrameFaces(embedder, small, [detect.whole(small)], aligned=True))[0]
        return vector

    def _apply(self, changes: list[Change], index: Index | FittedIndex, encoder: Encoder) -> None:
        missing = [face for change in changes for face, vector in change.vectors.items() if vector is None]
        made = self._embed_again(missing, encoder) if missing else {}
        for change in changes:
            found = ((face, made.get(face, stored)) for face, stored in change.vectors.items())
            vectors = {face: vector for face, vector in found if vector is not None}
            if isinstance(index, Index):
                index.put(change.key, change.name, change.labels, vectors, change.sizes)
            else:
                index.put(change.key, change.name, change.labels, vectors)

    def _embed_again(self, faces: list[str], encoder: Encoder) -> dict[str, Floats]:
        """Vectors for faces that were enrolled with other models, from their stored crops."""
        log.info("Embedding %d stored faces for the model %s", len(faces), encoder.fingerprint)
        made = {
            face: encoder(enrolment.from_crop(crop, self._pipeline.embedder))[0]
            for face in faces
            if (crop := self._store.crop(face))
        }
        self._store.add_vectors(encoder.fingerprint, made)
        return made
